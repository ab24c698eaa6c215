package scheme

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// PodFields returns what a field selector can match on a pod, besides its name and namespace.
func PodFields(pod *v1alpha1.Pod) fields.Set {
	return fields.Set{"spec.host": pod.Spec.Host, "status.phase": string(pod.Status.Phase)}
}

// MemberFields is the like of PodFields for a member.
func MemberFields(member *v1alpha1.Member) fields.Set {
	return fields.Set{"spec.pool": member.Spec.Pool, "status.state": string(member.Status.State)}
}

// ClaimFields is the like of PodFields for a claim.
func ClaimFields(claim *v1alpha1.Claim) fields.Set {
	return fields.Set{
		"spec.pool": claim.Spec.Pool, "status.phase": string(claim.Status.Phase), "status.claimSet": claim.Status.ClaimSet,
	}
}

// RecordFields is the like of PodFields for a claim's record. since is no field, and matches what was asked for.
func RecordFields(record *v1alpha1.ClaimRecord, since string) fields.Set {
	return fields.Set{"spec.pool": record.Spec.Pool, "spec.member": record.Spec.Member, "since": since}
}

// EventFields is the like of PodFields for an event.
func EventFields(event *corev1.Event) fields.Set {
	about := event.InvolvedObject
	return fields.Set{
		"involvedObject.apiVersion":      about.APIVersion,
		"involvedObject.fieldPath":       about.FieldPath,
		"involvedObject.kind":            about.Kind,
		"involvedObject.name":            about.Name,
		"involvedObject.namespace":       about.Namespace,
		"involvedObject.resourceVersion": about.ResourceVersion,
		"involvedObject.uid":             string(about.UID),
		"reason":                         event.Reason,
		"reportingComponent":             event.ReportingController,
		"source":                         cmp.Or(event.Source.Component, event.ReportingController),
		"type":                           event.Type,
	}
}
