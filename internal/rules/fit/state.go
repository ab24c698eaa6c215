package fit

import (
	"slices"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// settle answers a request from the state of the pod alone, where that is possible.
func settle(s *subject, r *Request) (verdict Verdict, settled bool) {
	if causes := world.UIDCauses(s.Pod, r.Preconditions); causes != nil {
		return refusal(causes), true
	}
	if causes := stateCauses(s); causes != nil {
		return refusal(causes), true
	}
	var causes []world.Cause
	if s.Pod.Spec.Host == r.Host {
		differing := slices.Concat(missingFrom(s.Pod.Annotations, r.Annotations), missingFrom(s.Pod.Labels, r.Labels))
		if len(differing) == 0 {
			return Verdict{Result: api.ResultAlreadyBound, Pod: s.stored}, true
		}
		causes = append(causes,
			world.Because(api.CauseMetadataMismatch, "pod %q is already bound to host %q, with other values for %q", r.Pod,
				r.Host, differing)...)
	}
	if causes = append(causes, world.VersionCauses(s.Pod, r.Preconditions)...); causes != nil {
		return refusal(causes), true
	}
	if s.Pod.Spec.Host != "" {
		return refusal(world.Because(api.CauseHostMismatch, "pod %q is already bound to host %q", r.Pod,
			s.Pod.Spec.Host)), true
	}
	return Verdict{}, false
}

func stateCauses(s *subject) []world.Cause {
	var causes []world.Cause
	if world.Finished(s.Pod) {
		causes = append(causes, world.Because(api.CausePodFinished, "pod %q is %s", s.Pod.Name, s.Pod.Status.Phase)...)
	}
	if s.Pod.DeletionTimestamp != nil {
		causes = append(causes, world.Because(api.CausePodTerminating, "pod %q is being deleted", s.Pod.Name)...)
	}
	if s.Cluster != nil && s.Cluster.Spec != nil && len(s.Cluster.Spec.SchedulingGates) > 0 {
		causes = append(causes, world.Because(api.CauseSchedulingGated, "pod %q has scheduling gates", s.Pod.Name)...)
	}
	if s.undelivered(api.DeliveryReleasing) || s.abandoned && s.undelivered(api.DeliveryPending) {
		causes = append(causes,
			world.Because(api.CauseReleasePending, "the binding of pod %q to host %q is still being withdrawn", s.Pod.Name,
				s.Pod.Spec.Host)...)
	}
	return causes
}

// missingFrom lists the keys of want that have lacks, or has with another value.
func missingFrom(have, want map[string]string) []string {
	var keys []string
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
