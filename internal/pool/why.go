package pool

import (
	"fmt"
	"slices"
	"strings"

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
	default:
		explainWait(tx, e, claim, w)
	}
	return e
}

func explainWait(tx *world.Tx, e *api.Explanation, claim *api.Claim, w *waiter) {
	Constraint.In(tx.World).judgeShapes(tx.World)
	add := func(reason string, count int, mayPass bool, message string) {
		e.Causes = append(e.Causes,
			api.ExplainedCause{Reason: reason, Count: int32(count), MayPass: mayPass, Examples: []string{message}})
	}
	pool, own := tx.Pool(claim.Spec.Pool), w.shape.needs[0]
	book := newOfferBook(tx)
	var others []string
	for _, n := range w.shape.needs {
		if n.pool == claim.Spec.Pool {
			own = n
		}
		for _, other := range lacking(book, w, n) {
			if other != claim {
				others = append(others, other.Name)
			}
		}
	}
	switch why := waitingFor(claim, pool); {
	case own.shortage == closedPool:
		add(why.Reason, 1, false, why.Message)
	case allowance(tx.World, pool, claim.Namespace) < len(own.wants):
		add("NamespaceLimitReached", 1, own.shortage != tooManyForNamespace,
			limitMessage(tx.World, pool, claim.Namespace, len(own.wants)))
	case own.shortage != noShortage:
		add(string(api.CauseNoMemberAvailable), 1, false, claimShortageMessage(pool, claim, len(own.wants), own.shortage))
	case pool.Spec.BindingMode == api.BindWaitForHost:
		add(why.Reason, 1, true, why.Message)
	case slices.Contains(lacking(book, w, own), claim):
		suiting, states := indexOf(tx.World, pool.Name).describeSuiting(wantOf(claim))
		add(string(api.CauseNoMemberAvailable), max(1, suiting), true,
			fmt.Sprintf("pool %q has no free member for the claim; %d would suit it%s", pool.Name, suiting, states))
	}
	if others != nil {
		add("WaitingForClaimSet", len(others), w.shape.satisfiable,
			fmt.Sprintf("set %q has no member for %s", claim.Status.ClaimSet, strings.Join(others, ", ")))
	}
	messages := make([]string, len(e.Causes))
	for i, cause := range e.Causes {
		messages[i] = cause.Examples[0]
	}
	if e.Summary = strings.Join(messages, "; "); e.Summary == "" {
		e.Summary = "the claim is about to get a member"
	}
	if w.shape.satisfiable && pool.Spec.BindingMode != api.BindWaitForHost {
		e.Position = 1 + indexOf(tx.World, pool.Name).ahead(tx.World, pool, w, wantOf(claim))
		e.Summary = fmt.Sprintf("number %d in the queue: %s", e.Position, e.Summary)
	}
}

func limitMessage(w *world.World, pool *api.Pool, namespace string, wanted int) string {
	if limit := *pool.Spec.MaxPerNamespace; wanted > max(1, int(limit)) {
		return fmt.Sprintf("the set asks for %d members of pool %q, whose maxPerNamespace is %d", wanted, pool.Name, limit)
	}
	return fmt.Sprintf("namespace %q holds %d members of pool %q, whose maxPerNamespace is %d", namespace,
		indexOf(w, pool.Name).held[namespace], pool.Name, *pool.Spec.MaxPerNamespace)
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
func (x *poolIndex) describeSuiting(w want) (total int, states string) {
	counts := map[string]int{}
	for _, member := range x.members {
		if !w.fitsByName(member) {
			continue
		}
		total++
		switch it := x.spares[member.Name]; {
		case member.Status.ClaimRef != nil:
			counts["claimed"]++
		case member.DeletionTimestamp != nil:
			counts["terminating"]++
		case !w.suits(member):
			counts["unschedulable"]++
		case it != nil && it.free:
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

// maxRivalClasses bounds the work of finding a position in a pool whose members all differ.
const maxRivalClasses = 64

// ahead counts the waiters before w that could take a member that it wants.
func (x *poolIndex) ahead(view *world.World, pool *api.Pool, w *waiter, wanted want) (total int32) {
	var classes []*class
	for _, c := range x.classes {
		if c.supply > 0 && wanted.fits(c.labels, c.capacity) {
			classes = append(classes, c)
		}
	}
	slices.SortFunc(classes, func(a, b *class) int { return strings.Compare(a.key, b.key) })
	classes = classes[:min(len(classes), maxRivalClasses)]
	rival := func(other want) bool {
		switch {
		case wanted.member != "":
			return other.suits(x.members[wanted.member])
		case other.member != "":
			return wanted.suits(x.members[other.member])
		}
		return slices.ContainsFunc(classes, func(c *class) bool { return other.fits(c.labels, c.capacity) })
	}
	for _, q := range x.groups {
		if q.namespace != w.shape.namespace && allowance(view, pool, q.namespace) == 0 {
			continue
		}
		q.satisfiable.Ascend(func(n *need) bool {
			if slices.ContainsFunc(n.wants, rival) {
				n.shape.waiters.AscendLessThan(w, func(*waiter) bool { total++; return true })
			}
			return n.shape.first.before(w)
		})
	}
	return total
}
