package fit

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Bind decides a set in order, each request seeing what the earlier ones took, and returns a verdict for each.
func Bind(tx *world.Tx, set Set) []Verdict {
	b := binder{tx: tx, set: &set}
	if set.Atomic {
		b.gang, b.peers = uuid.NewUUID(), peersOf(tx.World, set.Requests)
	}
	if b.victims = b.judgeVictims(); b.victims.unauthorized != nil {
		return slices.Repeat([]Verdict{{Result: api.ResultRefused, Unauthorized: b.victims.unauthorized}}, len(set.Requests))
	}
	var verdicts []Verdict
	tx.World.Without(b.victims.holdings(tx.World), func() {
		b.victims.failOwn(tx)
		if verdicts = b.bindEach(); set.Atomic && slices.ContainsFunc(verdicts, mayBeOutOfTurn) {
			verdicts = b.rematch(verdicts)
		}
	})
	if b.victims.causes != nil {
		v := &verdicts[slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Result != api.ResultAlreadyBound })]
		*v = Verdict{
			Result: api.ResultRefused, Invalid: v.Invalid, Causes: append(v.Causes, b.victims.causes...), InCluster: v.InCluster,
		}
	}
	if len(set.Victims) > 0 || slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Result != api.ResultBound }) {
		tx.NeedCurrent()
	}
	switch {
	case slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Invalid != nil }):
		tx.Rollback()
	case b.whole() && slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Causes != nil }):
		b.refuseSet(verdicts)
	case b.whole():
		record.Prepare(tx, newRecords(verdicts), b.victims.cluster)
	}
	return verdicts
}

func newRecords(verdicts []Verdict) (records []*api.Pod) {
	for i := range verdicts {
		if v := &verdicts[i]; v.InCluster && v.Result == api.ResultBound {
			records = append(records, v.Pod)
		}
	}
	return records
}

// whole reports whether a refusal takes back all that the set did.
func (b binder) whole() bool { return b.set.Atomic || len(b.set.Victims) > 0 }

type binder struct {
	tx      *world.Tx
	set     *Set
	gang    types.UID
	peers   peers
	victims preemption
	// given is set once the set has been matched as a whole, and has an entry for each request.
	given []constraint.Given
}

func (b binder) bindEach() []Verdict {
	verdicts := make([]Verdict, len(b.set.Requests))
	for i := range verdicts {
		verdicts[i] = b.bind(i)
	}
	if b.together() && !slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Result == api.ResultRefused }) {
		b.tx.World.Without(b.ownReservations(verdicts), func() { b.verify(verdicts) })
	}
	return verdicts
}

// ownReservations are those of the pods that have just been placed, which would otherwise count twice.
func (b binder) ownReservations(verdicts []Verdict) (reserved []*world.Holding) {
	for i := range verdicts {
		if c := verdicts[i].candidate; c != nil && c.Cluster != nil {
			reserved = append(reserved, b.tx.World.HoldingsOf(c.Pod.UID)...)
		}
	}
	return slices.DeleteFunc(reserved, func(h *world.Holding) bool { return h.Source != world.Reserved })
}

// together reports whether the set is judged by the state that it leaves.
func (b binder) together() bool { return b.set.Atomic && len(b.set.Requests) > 1 }

// verify refuses those of a set's pods that are not as they must be now that all have been placed.
func (b binder) verify(verdicts []Verdict) {
	var placements []constraint.Placement
	var placed []*Verdict
	for i := range verdicts {
		if v := &verdicts[i]; v.candidate != nil {
			placements, placed = append(placements,
				constraint.Placement{Candidate: v.candidate, Host: b.tx.Host(v.Pod.Spec.Host)}), append(placed, v)
		}
	}
	for _, each := range constraints(b.tx.World) {
		verifier, ok := each.(constraint.Verifier)
		if !ok {
			continue
		}
		for i, causes := range b.peers.verify(b.tx.World, verifier, placements) {
			if causes = placements[i].Cluster.Unskipped(causes); causes != nil {
				*placed[i] = Verdict{
					Result: api.ResultRefused, Causes: append(placed[i].Causes, causes...), InCluster: placed[i].InCluster,
				}
			}
		}
	}
}

func (b binder) bind(i int) Verdict {
	r := &b.set.Requests[i]
	s, missing := resolve(b.tx, r)
	if s == nil {
		return refusal(missing)
	}
	if invalid := checkMerge(s.Pod, r); invalid != nil {
		return Verdict{Result: api.ResultRefused, Invalid: invalid, InCluster: s.Cluster != nil}
	}
	if b.given != nil {
		s.Given = b.given[i]
	}
	if b.set.Guard != nil {
		s.abandoned = false // The write does not rest on the record's delivery, and gets a reservation of its own.
	}
	verdict, settled := settle(s, r)
	switch {
	case b.set.Guard != nil && verdict.Result == api.ResultAlreadyBound && s.undelivered(api.DeliveryPending):
		verdict = b.reserveCommitted(s, r)
	case settled:
	case b.set.Guard != nil:
		s.Route = b.set.Guard.Route
		verdict = b.reserve(s, r)
	default:
		verdict = b.assign(s, r)
	}
	verdict.InCluster = s.Cluster != nil
	if verdict.Causes != nil && !b.whole() {
		verdict.Failure = b.refuse(s, r, verdict.Causes)
	}
	return verdict
}

func (b binder) assign(s *subject, r *Request) Verdict {
	if s.InSet = b.together(); s.Cluster != nil {
		s.Pod.Labels = world.Merged(s.Pod.Labels, r.Labels)
	}
	c := newChecker(b.tx, &s.Candidate)
	c.peers = b.peers
	p := c.place(r.Host)
	if r.Denial != "" {
		p.causes = append(p.causes,
			world.Because(api.CauseDeliveryRefused, "the cluster denies the binding: %s", r.Denial)...)
	}
	if p.causes != nil {
		return refusal(p.causes)
	}
	var pod *api.Pod
	if s.Cluster != nil {
		pod = record.New(b.tx, s.recordName, s.Cluster)
		pod.Status.ClusterPod.Gang, pod.Status.ClusterPod.Labels = b.gang, s.Pod.Labels
		pod.Status.ClusterPod.WhenBroken = b.set.WhenBroken
		pod.Status.ClusterPod.NodeUID = b.tx.Host(r.Host).Status.NodeUID
		if !b.set.Deadline.IsZero() {
			pod.Status.ClusterPod.Deadline = &metav1.MicroTime{Time: b.set.Deadline.Truncate(time.Microsecond)}
		}
	} else {
		pod = new(*s.Pod)
		pod.Generation++
	}
	pod.Annotations, pod.Labels = world.Merged(pod.Annotations, r.Annotations), world.Merged(pod.Labels, r.Labels)
	if b.set.Atomic {
		pod.Status.BindingSet = b.set.Name
	}
	verdict := p.take(b.tx, pod)
	verdict.candidate = &s.Candidate
	return verdict
}
