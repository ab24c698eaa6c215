package fit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Admit creates a pod that names its host: Bound if the host takes it, and otherwise Failed.
func Admit(tx *world.Tx, pod *api.Pod) world.Answer[*api.Pod] {
	if tx.Pod(world.KeyOf(pod)) != nil {
		return world.Answer[*api.Pod]{Objection: world.AlreadyExists}
	}
	p := newChecker(tx, &constraint.Candidate{Pod: pod, Route: constraint.ByCreation}).place(pod.Spec.Host)
	if p.causes == nil {
		return world.Answer[*api.Pod]{Object: p.take(tx, new(*pod)).Pod}
	}
	tx.NeedCurrent()
	reason := string(p.causes[0].Type)
	message := fmt.Sprintf("host %q did not admit the pod: %s", pod.Spec.Host, world.Summary(p.causes))
	refused := unscheduled(tx, pod, reason, message)
	tx.Put(refused)
	tx.Tell(world.Reference(pod), corev1.EventTypeWarning, reason, message)
	return world.Answer[*api.Pod]{Object: refused}
}
