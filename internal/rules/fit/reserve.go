package fit

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reasonWouldRefuse is the reason of the event for a write that went through only because it was audited.
const reasonWouldRefuse = "WouldRefuse"

// Guarded says that a set's one request is a write that someone else is about to make to the cluster.
// It is committed as a reservation, and never delivered.
type Guarded struct {
	Route constraint.Route
	// Audit lets through what would be refused, so that it is reserved and reported all the same.
	Audit bool
	// By says who writes, for events.
	By string
	// Writer and Scheduler are those of the reservation.
	Writer, Scheduler string
	// Since, if set, is the earliest time at which the scheduler may have decided. A refusal then names its Rivals.
	Since time.Time
	// NodeUnread says that the cluster was not asked for the node, so a missing host may only be late.
	NodeUnread bool
}

// tooManyHosts is the cause against one more reservation of a pod, if there is one.
func tooManyHosts(w *world.World, pod *api.Pod, host string) []world.Cause {
	if hosts := reservation.Hosts(w, pod.UID); len(hosts) < reservation.MaxHosts || slices.Contains(hosts, host) {
		return nil
	}
	return world.Because(api.CauseReleasePending, "pod %q has reserved %d other nodes, for bindings that may still land",
		pod.Name, reservation.MaxHosts)
}

func (b binder) reserve(s *subject, r *Request) Verdict {
	if causes := tooManyHosts(b.tx.World, s.Pod, r.Host); causes != nil {
		return refusal(causes)
	}
	c := newChecker(b.tx, &s.Candidate)
	p := c.place(r.Host)
	if s.Route == constraint.ByCreation && b.tx.Host(r.Host) == nil && !b.set.Guard.NodeUnread {
		p.causes = nil // Static manifests and autoscalers name nodes that are yet to join.
	}
	verdict, draft := Verdict{Result: api.ResultBound, Causes: p.causes}, record.Draft(s.Cluster)
	draft.Spec.Requests = s.Pod.Spec.Requests // They include any resize on its way.
	if p.causes != nil && !b.set.Guard.Since.IsZero() {
		verdict.Rivalry = c.rivalry(r.Host, p.causes, b.set.Guard)
	}
	if p.causes == nil || b.set.Guard.Audit {
		for _, take := range p.takes {
			take(draft, &p.given)
		}
	}
	return b.reserveUnlessRefused(s, r, draft, verdict)
}

// reserveCommitted is reserve for a write that agrees with the pod's Pending record. That write does not wait for
// victims, and a release does not stop it. So the pod must fit beside any victims, and needs a reservation of its own.
func (b binder) reserveCommitted(s *subject, r *Request) Verdict {
	if causes := tooManyHosts(b.tx.World, s.Pod, r.Host); causes != nil {
		return refusal(causes)
	}
	verdict := Verdict{Result: api.ResultAlreadyBound}
	if record.Delayed(s.stored) {
		verdict.Causes = newChecker(b.tx, &s.Candidate).place(r.Host).causes
	}
	return b.reserveUnlessRefused(s, r, s.stored, verdict)
}

// reserveUnlessRefused reserves what a record or a draft holds. Whoever binds the pod also sees to its volumes.
func (b binder) reserveUnlessRefused(s *subject, r *Request, draft *api.Pod, verdict Verdict) Verdict {
	if verdict.Causes != nil {
		if verdict.Result = api.ResultRefused; !b.set.Guard.Audit {
			return verdict
		}
	}
	next := reservation.New(world.Placement, s.Cluster.Pod, r.Host)
	next.Time.Time, next.Writer, next.Scheduler = b.tx.ClusterNow, b.set.Guard.Writer, b.set.Guard.Scheduler
	switch turn := reservation.TurnOf(b.tx, next, b.set.Guard.Audit); {
	case turn == reservation.Now || turn == reservation.AsProbe:
		next.Takes, next.Probe = world.HoldingOf(draft), turn == reservation.AsProbe
	case !b.set.Guard.Audit:
		return Verdict{Result: api.ResultRefused, Turn: turn}
	}
	b.tx.Put(next)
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
