package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reasonRefused is the reason of the event for a refusal that leaves the pod as it was.
const reasonRefused = "BindingRefused"

// refuse reports a refusal and applies the failure policy. It returns the pod's message if that fails the pod.
func (b binder) refuse(s *subject, r *Request, causes []world.Cause) string {
	if b.set.Guard != nil {
		b.set.Guard.report(b.tx, s.reference(), fmt.Sprintf("node %q", r.Host), causes)
		return ""
	}
	message := fmt.Sprintf("binding to host %q refused: %s", r.Host,
		world.Summary(world.NamingWithin(causes, r.Namespace)))
	if b.set.Atomic || !fails(s, r.Policy, causes) {
		b.tx.Tell(s.reference(), corev1.EventTypeWarning, reasonRefused, message)
		return ""
	}
	if s.Cluster == nil {
		b.tx.Put(unscheduled(b.tx, s.Pod, api.ReasonHostAssignmentFailed, message))
	}
	b.tx.Tell(s.reference(), corev1.EventTypeWarning, api.ReasonHostAssignmentFailed, message)
	return message
}

// refuseSet takes back all that a set did, and only then deals with each refusal.
func (b binder) refuseSet(verdicts []Verdict) {
	b.tx.Rollback()
	for i, verdict := range verdicts {
		if verdict.Causes == nil {
			continue
		}
		r := &b.set.Requests[i]
		if s, _ := resolve(b.tx, r); s != nil {
			verdicts[i].Failure = b.refuse(s, r, verdict.Causes)
		}
	}
}

func fails(s *subject, policy api.FailurePolicy, causes []world.Cause) bool {
	if policy == api.FailNever || s.Cluster != nil && (policy == "" || s.Pod.Spec.Host != "") {
		return false
	}
	return slices.ContainsFunc(causes, func(c world.Cause) bool {
		// The other causes say that the request was wrong, not the placement.
		misplaced := api.TraitsOf(c.Type).Class == api.ClassContention || c.Type == api.CauseHostMismatch
		return api.IsUnfit(c.Type) || policy == api.FailAlways && misplaced
	})
}

// unscheduled is the pod as a refusal fails it.
func unscheduled(tx *world.Tx, pod *api.Pod, reason, message string) *api.Pod {
	next := world.Failed(pod, reason, message)
	tx.SetCondition(&next.Status.Conditions, api.ConditionScheduled, false, "Conflict", message)
	return next
}
