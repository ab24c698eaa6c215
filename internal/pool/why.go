package pool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Explain says why a claim waits, or returns nil if there is no such claim. It is for the claim's tenant, so it gives
// only counts of what others hold and wait for, and names no member, claim or namespace of theirs.
func Explain(tx *world.Tx, key world.Key) *api.Explanation {
	claim := tx.Claim(key)
	if claim == nil {
		return nil
	}
	e := &api.Explanation{}
	e.Namespace, e.Name, e.UID = claim.Namespace, claim.Name, claim.UID
	switch w := waiterOf(tx.World, claim); {
	case claim.Status.Phase == api.ClaimBound:
		e.Summary = fmt.Sprintf("the claim holds member %q", claim.Status.Member)
	case claim.Status.Phase != api.ClaimPending:
		e.Summary = "the claim is " + string(claim.Status.Phase)
		if assigned := meta.FindStatusCondition(claim.Status.Conditions, api.ConditionAssigned); assigned != nil {
			e.Summary += ": " + assigned.Message
		}
	case !waits(claim) || w.shape == nil:
		e.Summary = "the claim is ending"
	case caughtUp(tx, claim.Spec.Pool):
		explainWait(tx, e, claim, w)
	}
	return e
}

func explainWait(tx *world.Tx, e *api.Explanation, claim *api.Claim, w *waiter) {
	add := func(reason string, count int, mayPass bool, message string) {
		e.Causes = append(e.Causes,
			api.ExplainedCause{Reason: reason, Count: int32(count), MayPass: mayPass, Examples: []string{message}})
	}
	pool, x := tx.Pool(claim.Spec.Pool), indexOf(tx.World, claim.Spec.Pool)
	at := w.places[slices.IndexFunc(w.places, func(p *place) bool { return p.need.x == x })]
	own, wanted := at.need, at.need.asks[slices.Index(at.claims(), claim)].want
	var lacks bool
	var others []string
	for _, p := range w.places {
		for _, other := range p.lacking(tx) {
			if lacks = lacks || other == claim; other != claim {
				others = append(others, other.Name)
			}
		}
	}
	switch why := waitingFor(claim, pool); {
	case own.shortage == closedPool:
		add(why.Reason, 1, false, why.Message)
	case x.allowance(claim.Namespace) < len(own.asks):
		add("NamespaceLimitReached", 1, own.shortage != tooManyForNamespace, x.limitMessage(claim.Namespace, len(own.asks)))
	case own.shortage != noShortage:
		add(string(api.CauseNoMemberAvailable), 1, false, claimShortageMessage(pool, claim, len(own.asks), own.shortage))
	case pool.Spec.BindingMode == api.BindWaitForHost:
		add(why.Reason, 1, true, why.Message)
	case lacks:
		suiting, states := x.describeSuiting(tx, wanted)
		add(string(api.CauseNoMemberAvailable), max(1, suiting), true,
			fmt.Sprintf("pool %q has no free member for the claim; %d would suit it%s", pool.Name, suiting, states))
	}
	if others != nil {
		add("WaitingForClaimSet", len(others), w.shape.satisfiable(),
			fmt.Sprintf("set %q has no member for %s", claim.Status.ClaimSet, strings.Join(others, ", ")))
	}
	messages := make([]string, len(e.Causes))
	for i, cause := range e.Causes {
		messages[i] = cause.Examples[0]
	}
	if e.Summary = strings.Join(messages, "; "); e.Summary == "" {
		e.Summary = "the claim is about to get a member"
	}
	if w.shape.satisfiable() && pool.Spec.BindingMode != api.BindWaitForHost {
		e.Position = 1 + x.ahead(tx, w, wanted)
		e.Summary = fmt.Sprintf("number %d in the queue: %s", e.Position, e.Summary)
	}
}

func (x *poolIndex) limitMessage(namespace string, wanted int) string {
	pool := x.pool
	if limit := *pool.Spec.MaxPerNamespace; wanted > max(1, int(limit)) {
		return fmt.Sprintf("the set asks for %d members of pool %q, whose maxPerNamespace is %d", wanted, pool.Name, limit)
	}
	return fmt.Sprintf("namespace %q holds %d members of pool %q, whose maxPerNamespace is %d", namespace,
		x.held[namespace], pool.Name, *pool.Spec.MaxPerNamespace)
}

func claimShortageMessage(pool *api.Pool, claim *api.Claim, wanted int, s shortage) string {
	if wanted == 1 && claim.Spec.Member != "" {
		return fmt.Sprintf("pool %q has no usable member %q that suits the claim", pool.Name, claim.Spec.Member)
	}
	return shortageMessage(pool, s)
}

func shortageMessage(pool *api.Pool, s shortage) string {
	if s == noRoom && pool.Spec.MaxSize != nil {
		return fmt.Sprintf("pool %q has too few usable members that suit, and its maxSize of %d leaves no room for more",
			pool.Name, *pool.Spec.MaxSize)
	}
	return fmt.Sprintf("pool %q has too few usable members that suit, free or not, and cannot make them", pool.Name)
}

// describeSuiting counts the members that would suit a claim, in all and by what keeps them from it.
func (x *poolIndex) describeSuiting(tx *world.Tx, w *want) (total int, states string) {
	counts, all := map[string]int{}, roaring.New()
	all.AddRange(0, uint64(len(x.slots)))
	for _, slot := range x.selectedBy(tx, w, all).ToArray() {
		e := x.slots[slot]
		if e == nil || w.member != "" && w.member != e.member.Name || !w.coveredBy(e.member.Spec.Capacity) {
			continue
		}
		total++
		switch member := e.member; {
		case member.Status.ClaimRef != nil:
			counts["claimed"]++
		case member.DeletionTimestamp != nil:
			counts["terminating"]++
		case member.Spec.Unschedulable && w.member == "":
			counts["unschedulable"]++
		case e.free():
			counts["kept for other claims"]++
		default:
			counts[string(member.Status.State)]++
		}
	}
	var parts []string
	for state, n := range counts {
		parts = append(parts, fmt.Sprint(n, " ", state))
	}
	if slices.Sort(parts); parts == nil {
		return 0, ""
	}
	return total, " (" + strings.Join(parts, ", ") + ")"
}
