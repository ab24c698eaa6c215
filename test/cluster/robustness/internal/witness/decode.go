package witness

import (
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/internal/harness"
)

// What clients must do so that the history can tell who did what.
const (
	// Namespace has all their pods and claims.
	Namespace = "race"
	// TagKey is the annotation of a berth binding that has its call's tag.
	TagKey = "example.com/tag"
	// SentKey is the annotation of a pod that has a revision from before its creation was sent.
	SentKey = "example.com/sent"
	// PodGrace is each pod's own grace period. A client that deletes a pod gives another, and berth gives none.
	PodGrace = 30
)

// decode adds one key to a change, and reports false if it is of no interest. A deleted key has no value.
func decode(change *history.Objects, key string, value []byte) (bool, error) {
	dir, name := path.Split(key)
	switch strings.TrimSuffix(dir, Namespace+"/") {
	case "/registry/pods/":
		return true, put(&change.Pods, name, value, podOf)
	case "/registry/minions/":
		return true, put(&change.Nodes, name, value, nodeOf)
	case "/registry/resourceclaims/":
		return true, put(&change.Claims, name, value, claimOf)
	case "/registry/csinodes/":
		return true, put(&change.AttachLimits, name, value, limitOf)
	case "/berth/objects/pods/":
		return true, put(&change.Records, name, value, recordOf)
	case "/berth/objects/hosts/":
		return true, put(&change.Hosts, name, value, usageOf)
	case "/berth/objects/reservations/":
		return true, put(&change.Reservations, name, value, reservationOf)
	}
	return false, nil
}

func put[T, S any](into *map[string]*T, name string, value []byte, sumUp func(*S) *T) error {
	if *into == nil {
		*into = map[string]*T{}
	}
	if (*into)[name] = nil; len(value) == 0 {
		return nil
	}
	stored := new(S)
	if err := harness.DecodeStored(value, stored); err != nil {
		return err
	}
	(*into)[name] = sumUp(stored)
	return nil
}

// number gives 0 for an annotation that is missing.
func number(annotations map[string]string, key string) int {
	n, _ := strconv.Atoi(annotations[key])
	return n
}

func podOf(stored *corev1.Pod) *history.Pod {
	pod := &history.Pod{
		UID: string(stored.UID), Name: stored.Name, Node: stored.Spec.NodeName, Labels: stored.Labels,
		Priority: ptr.Deref(stored.Spec.Priority, 0), Terminating: stored.DeletionTimestamp != nil,
		Finished: stored.Status.Phase == corev1.PodSucceeded || stored.Status.Phase == corev1.PodFailed,
		Evicted: ptr.Deref(stored.DeletionGracePeriodSeconds, 0) == PodGrace ||
			slices.ContainsFunc(stored.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.DisruptionTarget
			}),
		Tag: number(stored.Annotations, TagKey), Sent: int64(number(stored.Annotations, SentKey)),
	}
	for _, container := range stored.Spec.Containers {
		pod.CPU += container.Resources.Requests.Cpu().MilliValue()
		for _, port := range container.Ports {
			pod.Ports = append(pod.Ports, port.HostPort)
		}
	}
	for _, volume := range stored.Spec.Volumes {
		pod.Volumes = append(pod.Volumes, volume.PersistentVolumeClaim.ClaimName)
	}
	for _, claim := range stored.Spec.ResourceClaims {
		pod.DeviceClaim = *claim.ResourceClaimName
	}
	if affinity := stored.Spec.Affinity; affinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			pod.Avoids = append(pod.Avoids, history.Term{Labels: term.LabelSelector.MatchLabels, TopologyKey: term.TopologyKey})
		}
	}
	return pod
}

func nodeOf(stored *corev1.Node) *history.Node {
	return &history.Node{
		CPU: stored.Status.Allocatable.Cpu().MilliValue(), Pods: stored.Status.Allocatable.Pods().Value(),
		Labels: stored.Labels, Cordoned: stored.Spec.Unschedulable,
	}
}

func claimOf(stored *resourcev1.ResourceClaim) *history.Claim {
	claim := &history.Claim{UID: string(stored.UID), Name: stored.Name}
	if allocation := stored.Status.Allocation; allocation != nil {
		for _, device := range allocation.Devices.Results {
			claim.Devices = append(claim.Devices, device.Device)
		}
	}
	for _, consumer := range stored.Status.ReservedFor {
		claim.Pod = string(consumer.UID)
	}
	return claim
}

type storedReservation struct{ SubjectUID, Host string }

func reservationOf(stored *storedReservation) *history.Reservation {
	return &history.Reservation{Subject: stored.SubjectUID, Node: stored.Host}
}

func limitOf(stored *storagev1.CSINode) *int {
	return new(int(*stored.Spec.Drivers[0].Allocatable.Count))
}

func recordOf(stored *api.Pod) *history.Record {
	status := stored.Status.ClusterPod
	record := &history.Record{
		Name: stored.Name, PodName: status.Name, PodUID: string(status.UID), Node: stored.Spec.Host,
		Delivery: history.Delivery(status.Delivery), Reason: stored.Status.Reason, Tag: number(stored.Annotations, TagKey),
		Finished: stored.Status.Phase == api.PodSucceeded || stored.Status.Phase == api.PodFailed,
		DeleteWithGang: status.WhenBroken == api.WhenBrokenDelete &&
			meta.IsStatusConditionTrue(stored.Status.Conditions, api.ConditionGangBroken),
	}
	for _, victim := range status.Victims {
		record.Victims = append(record.Victims, string(victim.UID))
	}
	return record
}

func usageOf(stored *api.Host) *history.Usage {
	return &history.Usage{CPU: stored.Status.Allocated.Cpu().MilliValue(), Pods: stored.Status.Allocated.Pods().Value()}
}
