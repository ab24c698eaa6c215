package fit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// placement is what putting one pod on one host takes, or every cause why it cannot be done.
type placement struct {
	host   string
	causes []Cause
	grants []grant
	// reservations are for a cluster pod what grants are for berth's own.
	reservations []api.VolumeReservation
}

// place applies the host's checks. Bindings, admission, dry runs and screening all come through here. It edits nothing.
func place(tx *Tx, s *subject, hostName string, via route) placement {
	p := placement{host: hostName}
	host := tx.Host(hostName)
	switch {
	case host == nil:
		p.causes = []Cause{cause(api.CauseHostNotFound, "host %q not found", hostName)}
	case s.cluster != nil && host.Status.NodeUID == "":
		host, p.causes = nil, []Cause{cause(api.CauseHostNotFound, "host %q is not a node of the cluster", hostName)}
	default:
		p.causes = hostCauses(tx.World, s, host, via)
	}
	if s.cluster != nil {
		reservations, causes := planVolumes(tx.World, s.cluster, host)
		p.reservations, p.causes = reservations, append(p.causes, causes...)
		return p
	}
	grants, causes := planClaims(tx, s.pod, host)
	p.grants, p.causes = grants, append(p.causes, causes...)
	return p
}

// take stores pod, which is the caller's own copy, as bound, and gives its claims their members.
func (p placement) take(tx *Tx, pod *api.Pod) Verdict {
	pod.Spec.Host, pod.Spec.Requests = p.host, tx.World.lists.share(pod.Spec.Requests)
	pod.Status.Phase, pod.Status.Reason, pod.Status.Message = api.PodBound, "", ""
	tx.SetCondition(&pod.Status.Conditions, api.ConditionScheduled, true, string(api.PodBound), "")
	tx.Put(pod)

	verdict := Verdict{Result: api.ResultBound, Pod: pod}
	for _, r := range p.reservations {
		list := &verdict.Static
		if r.Volume == "" {
			list = &verdict.Dynamic
		}
		*list = append(*list, api.ClaimBinding{Claim: r.Claim, Member: r.Volume})
	}
	for _, g := range p.grants {
		g.give(tx, &verdict)
	}
	return verdict
}

// Admit creates a pod that names its host: Bound if the host takes it, and otherwise Failed.
func Admit(tx *Tx, pod *api.Pod) Answer[*api.Pod] {
	if tx.Pod(keyOf(pod)) != nil {
		return Answer[*api.Pod]{Objection: AlreadyExists}
	}
	p := place(tx, &subject{pod: pod}, pod.Spec.Host, byCreation)
	if p.causes == nil {
		return Answer[*api.Pod]{Object: p.take(tx, new(*pod)).Pod}
	}
	tx.NeedCurrent()
	reason := string(p.causes[0].Type)
	message := fmt.Sprintf("host %q did not admit the pod: %s", pod.Spec.Host, Summary(p.causes))
	refused := unscheduled(tx, pod, reason, message)
	tx.Put(refused)
	tx.Tell(Reference(pod), corev1.EventTypeWarning, reason, message)
	return Answer[*api.Pod]{Object: refused}
}

func failed(pod *api.Pod, reason, message string) *api.Pod {
	next := *pod
	next.Status.Phase, next.Status.Reason, next.Status.Message = api.PodFailed, reason, message
	return &next
}

// unscheduled is the pod as a refusal fails it.
func unscheduled(tx *Tx, pod *api.Pod, reason, message string) *api.Pod {
	next := failed(pod, reason, message)
	tx.SetCondition(&next.Status.Conditions, api.ConditionScheduled, false, "Conflict", message)
	return next
}
