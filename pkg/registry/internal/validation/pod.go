package validation

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Pod checks a pod's spec.
func Pod(pod *v1alpha1.Pod) field.ErrorList {
	spec := &pod.Spec
	errs := slices.Concat(
		resources(specPath.Child("requests"), spec.Requests),
		tolerations(specPath.Child("tolerations"), spec.Tolerations),
		selector(specPath.Child("hostSelector"), spec.HostSelector),
		uniqueList(specPath.Child("hostPorts"), spec.HostPorts, maxHostPorts, portIdentity, hostPort),
		uniqueList(specPath.Child("claims"), spec.Claims, maxPodClaims, itself, objectName),
		optionalName(specPath.Child("host"), spec.Host),
	)
	if spec.Record {
		errs = append(errs, field.Forbidden(specPath.Child("record"),
			"only berth makes the record of a cluster pod; the pod itself counts without one, so leave it out of a restore"))
	}
	if _, requested := spec.Requests[corev1.ResourcePods]; requested {
		errs = append(errs,
			field.Forbidden(specPath.Child("requests").Key("pods"), "cannot be requested: every pod counts as one"))
	}
	return errs
}

func tolerations(path *field.Path, list []v1alpha1.Toleration) field.ErrorList {
	if len(list) > maxTolerations {
		return tooMany(path, len(list), maxTolerations)
	}
	var errs field.ErrorList
	for i, t := range list {
		errs = append(errs, toleration(path.Index(i), t)...)
	}
	return errs
}

func toleration(path *field.Path, t v1alpha1.Toleration) field.ErrorList {
	errs := slices.Concat(
		oneOf(path.Child("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists),
		invalid(path.Child("value"), t.Value, content.IsLabelValue(t.Value)),
	)
	if t.Key != "" {
		errs = append(errs, metavalidation.ValidateLabelName(t.Key, path.Child("key"))...)
	}
	if t.Key == "" && t.Operator == corev1.TolerationOpEqual {
		errs = append(errs, field.Required(path.Child("key"), "unless the operator is Exists"))
	}
	if t.Value != "" && t.Operator == corev1.TolerationOpExists {
		errs = append(errs, field.Invalid(path.Child("value"), t.Value, "must be empty with the operator Exists"))
	}
	if t.Effect != "" {
		errs = append(errs, oneOf(path.Child("effect"), t.Effect, taintEffects...)...)
	}
	return append(errs, tolerationSeconds(path.Child("tolerationSeconds"), t)...)
}

// A century in nanoseconds still fits a time.Duration.
const maxTolerationSeconds = 100 * 365 * 24 * 60 * 60

func tolerationSeconds(path *field.Path, t v1alpha1.Toleration) field.ErrorList {
	if t.TolerationSeconds == nil {
		return nil
	}
	if t.Effect != "" && t.Effect != v1alpha1.TaintEffectNoExecute {
		return field.ErrorList{field.Forbidden(path, "applies only to the effect NoExecute")}
	}
	return inRange(path, *t.TolerationSeconds, 0, maxTolerationSeconds)
}

func inRange(path *field.Path, value, least, most int64) field.ErrorList {
	if value >= least && value <= most {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, fmt.Sprintf("must be between %d and %d", least, most))}
}

func hostPort(path *field.Path, p v1alpha1.HostPort) field.ErrorList {
	errs := slices.Concat(
		inRange(path.Child("port"), int64(p.Port), 1, 65535),
		oneOf(path.Child("protocol"), p.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP),
	)
	if p.HostIP == "" {
		return errs
	}
	// Only the canonical form passes, so that one address has one spelling.
	return append(errs, utilvalidation.IsValidIP(path.Child("hostIP"), p.HostIP)...)
}

func portIdentity(p v1alpha1.HostPort) string {
	port := fmt.Sprintf("%d/%s", p.Port, p.Protocol)
	if address, err := netip.ParseAddr(p.HostIP); err != nil || address.IsUnspecified() {
		return port
	}
	return port + " on " + p.HostIP
}

// PodUpdate checks a change to a pod's spec.
func PodUpdate(pod, old *v1alpha1.Pod) field.ErrorList {
	if pod.Spec.Host != old.Spec.Host {
		return field.ErrorList{
			field.Forbidden(specPath.Child("host"), "is set by a binding or at creation, and never changes"),
		}
	}
	if errs := unchanged(specPath.Child("priority"), pod.Spec.Priority, old.Spec.Priority,
		"cannot change"); errs != nil || old.Spec.Host == "" {
		return errs
	}
	const why = "cannot change once the pod has a host"
	return slices.Concat(
		unchanged(specPath.Child("requests"), pod.Spec.Requests, old.Spec.Requests, why),
		unchanged(specPath.Child("hostSelector"), pod.Spec.HostSelector, old.Spec.HostSelector, why),
		unchanged(specPath.Child("hostPorts"), pod.Spec.HostPorts, old.Spec.HostPorts, why),
		unchanged(specPath.Child("claims"), pod.Spec.Claims, old.Spec.Claims, why),
		onlyAdded(pod.Spec.Tolerations, old.Spec.Tolerations),
	)
}

func unchanged[V any](path *field.Path, value, old V, why string) field.ErrorList {
	if equality.Semantic.DeepEqual(value, old) {
		return nil
	}
	return field.ErrorList{field.Forbidden(path, why)}
}

func onlyAdded(list, old []v1alpha1.Toleration) field.ErrorList {
	for _, before := range old {
		if !slices.ContainsFunc(list, func(t v1alpha1.Toleration) bool { return equality.Semantic.DeepEqual(t, before) }) {
			return field.ErrorList{
				field.Forbidden(specPath.Child("tolerations"), "can only be added to once the pod has a host"),
			}
		}
	}
	return nil
}

// reportable lists the phases that a client may move a pod to, from each phase.
var reportable = map[v1alpha1.PodPhase][]v1alpha1.PodPhase{
	v1alpha1.PodPending: {v1alpha1.PodSucceeded, v1alpha1.PodFailed},
	v1alpha1.PodBound:   {v1alpha1.PodRunning, v1alpha1.PodSucceeded, v1alpha1.PodFailed},
	v1alpha1.PodRunning: {v1alpha1.PodSucceeded, v1alpha1.PodFailed},
}

// PodStatus checks a report about a pod.
func PodStatus(pod, old *v1alpha1.Pod) field.ErrorList {
	return slices.Concat(
		phaseChange(old.Status.Phase, pod.Status.Phase),
		changedText(statusPath.Child("reason"), pod.Status.Reason, old.Status.Reason, maxReasonBytes),
		changedText(statusPath.Child("message"), pod.Status.Message, old.Status.Message, maxMessageBytes),
	)
}

func phaseChange(from, to v1alpha1.PodPhase) field.ErrorList {
	allowed := reportable[from]
	if from == to || slices.Contains(allowed, to) {
		return nil
	}
	why := fmt.Sprintf("a %s pod can only be reported as one of %q", from, allowed)
	if len(allowed) == 0 {
		why = fmt.Sprintf("the pod is %s, which is final", from)
	}
	return field.ErrorList{field.Invalid(statusPath.Child("phase"), string(to), why)}
}

// changedText spares what the server wrote: its list of causes may be longer than the limit.
func changedText(path *field.Path, text, old string, limit int) field.ErrorList {
	if len(text) <= limit || text == old {
		return nil
	}
	return field.ErrorList{field.TooLong(path, "", limit)}
}
