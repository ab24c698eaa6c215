package fit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/record"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reasonWouldRefuse is the reason of the event for a write that went through only because it was audited.
const reasonWouldRefuse = "WouldRefuse"

// Guarded says that a set's one request is a write that someone else is about to make to the cluster.
// It is committed as a hold, and never delivered.
type Guarded struct {
	Route constraint.Route
	// Audit lets through what would be refused, so that it is held and reported all the same.
	Audit bool
	// By says who writes, for events.
	By string
	// NodeUnread says that the cluster was not asked for the node, so a missing host may only be late.
	NodeUnread bool
}

func tooManyHolds(r *Request) Verdict {
	return refusal(world.Because(api.CauseReleasePending,
		"pod %q holds %d other nodes, for bindings that may still land", r.Pod, record.MaxHolds))
}

func (b binder) hold(s *subject, r *Request) Verdict {
	if !record.MayHold(b.tx.World.Record(s.Pod.UID), r.Host) {
		return tooManyHolds(r)
	}
	p := newChecker(b.tx, &s.Candidate).place(r.Host)
	if s.Route == constraint.ByCreation && b.tx.Host(r.Host) == nil && !b.set.Guard.NodeUnread {
		p.causes = nil // Static manifests and autoscalers name nodes that are yet to join.
	}
	if p.causes != nil && !b.set.Guard.Audit {
		return refusal(p.causes)
	}
	// Whoever binds the pod also sees to its volumes.
	p.takes = append(p.takes, func(held *api.Pod, _ *constraint.Given) { held.Status.ClusterPod.Reservations = nil })
	verdict := p.take(b.tx, record.Hold(b.tx, s.recordName, s.Cluster, r.Host))
	if p.causes != nil {
		verdict.Result, verdict.Causes = api.ResultRefused, p.causes
	}
	return verdict
}

// holdCommitted is hold for a write that agrees with the pod's Pending record. That write does not wait for victims,
// and a release does not stop it. So the pod must fit beside any victims, and needs a hold of its own.
func (b binder) holdCommitted(s *subject, r *Request) Verdict {
	if !record.MayHold(s.stored, r.Host) {
		return tooManyHolds(r)
	}
	verdict := Verdict{Result: api.ResultAlreadyBound}
	if status := s.stored.Status.ClusterPod; len(status.Victims) > 0 || status.Barrier != "" {
		if causes := newChecker(b.tx, &s.Candidate).place(r.Host).causes; causes != nil {
			verdict = refusal(causes)
		}
	}
	if verdict.Causes == nil || b.set.Guard.Audit {
		verdict.Pod = record.HoldOwnHost(b.tx, s.stored)
	}
	return verdict
}

func (g *Guarded) report(tx *world.Tx, about *corev1.ObjectReference, what string, causes []world.Cause) {
	reason, verb := reasonRefused, "refused"
	if g.Audit {
		reason, verb = reasonWouldRefuse, "would refuse"
	}
	tx.Tell(about, corev1.EventTypeWarning, reason,
		fmt.Sprintf("berth %s %s, chosen by %s: %s", verb, what, g.By,
			world.Summary(world.NamingWithin(causes, about.Namespace))))
}

// ReportDevices tells the pods that a new allocation is for what stands against it.
func (g *Guarded) ReportDevices(tx *world.Tx, claim *resourcev1.ResourceClaim, causes []world.Cause) {
	for _, consumer := range claim.Status.ReservedFor {
		if consumer.Resource == "pods" {
			pod := &corev1.ObjectReference{
				APIVersion: "v1", Kind: "Pod", Namespace: claim.Namespace, Name: consumer.Name, UID: consumer.UID,
			}
			g.report(tx, pod, "an allocation", causes)
		}
	}
}
