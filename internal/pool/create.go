package pool

import (
	"fmt"
	"slices"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CreateClaim stores a claim, Bound if a member is left for it after those before it in the queue.
// It also serves one step of the queue, and keeps the claim's status.requestedBy.
func CreateClaim(tx *world.Tx, claim *api.Claim) world.Answer[*api.Claim] {
	tx.NeedCurrent()
	if objection := objectionTo(tx, claim); objection != world.NoObjection {
		return world.Answer[*api.Claim]{Objection: objection}
	}
	pool := tx.Pool(claim.Spec.Pool)
	offers, _ := serveQueue(tx, pool, false)
	fresh := newClaim(tx, claim, tx.Sequence())
	refuse := claim.Spec.WhenEmpty == api.WhenEmptyRefuse
	if offers != nil {
		if causes := joinQueue(tx, []*api.Claim{fresh}, refuse); causes != nil {
			return world.Answer[*api.Claim]{Objection: world.Refused, Causes: causes[0]}
		}
		return world.Answer[*api.Claim]{Object: tx.Claim(world.KeyOf(claim))}
	}
	// The queue keeps nothing, so the claim need not join it to learn what is left.
	allowed := allowance(tx.World, pool, claim.Namespace) > 0
	chosen := orderedFor(tx.World, pool).choose(wantOf(claim), nil, 1)
	provisions := canProvision(pool, claim) && room(tx.World, pool) > 0
	switch {
	case refuse && (!allowed || chosen == nil && !provisions):
		causes := noMember(tx.World, pool, claim, 1, shortageFor(tx.World, pool, claim))
		return world.Answer[*api.Claim]{Objection: world.Refused, Causes: causes}
	case allowed && chosen != nil && pool.Spec.BindingMode != api.BindWaitForHost:
		return world.Answer[*api.Claim]{Object: assign(tx, fresh, chosen[0])}
	}
	showWaiting(tx, fresh, pool)
	tx.Put(fresh)
	return world.Answer[*api.Claim]{Object: fresh}
}

func objectionTo(tx *world.Tx, claim *api.Claim) world.Objection {
	switch pool := tx.Pool(claim.Spec.Pool); {
	case tx.Claim(world.KeyOf(claim)) != nil:
		return world.AlreadyExists
	case pool == nil:
		return world.PoolNotFound
	case !open(pool, claim.Namespace):
		return world.PoolClosed
	case pool.DeletionTimestamp != nil:
		return world.PoolTerminating
	case claim.Spec.Priority > pool.Spec.MaxPriority:
		return world.PriorityTooHigh
	}
	return world.NoObjection
}

func newClaim(tx *world.Tx, claim *api.Claim, sequence int64) *api.Claim {
	fresh := *claim
	fresh.Status = api.ClaimStatus{
		Phase: api.ClaimPending, RequestedBy: claim.Status.RequestedBy, Sequence: sequence, LastSyncTime: tx.Stamp(),
	}
	if fresh.Spec.LeaseDuration != nil {
		fresh.Status.RenewTime = tx.MicroStamp()
	}
	return &fresh
}

// joinQueue stores the new claims of one waiter, and serves them if their turn leaves them members.
// If not, and refuse is true, it takes them out again and returns the causes of each.
func joinQueue(tx *world.Tx, claims []*api.Claim, refuse bool) [][]world.Cause {
	for _, claim := range claims {
		showWaiting(tx, claim, tx.Pool(claim.Spec.Pool))
		tx.Put(claim)
	}
	w, book := waiterOf(tx.World, claims[0]), newOfferBook(tx)
	if all := book.assignments(w); all != nil {
		for _, a := range all {
			assign(tx, a.claim, a.member)
		}
		return nil
	}
	if !refuse {
		return nil
	}
	causes := make([][]world.Cause, len(claims))
	for _, n := range w.shape.needs {
		for _, claim := range lacking(book, w, n) {
			causes[slices.Index(claims, claim)] = noMember(tx.World, tx.Pool(n.pool), claim, len(n.wants), n.shortage)
		}
	}
	for _, claim := range claims {
		tx.Delete(claim)
	}
	return causes
}

// lacking lists the claims of a waiter that one of its pools has no member for.
func lacking(book offerBook, w *waiter, n *need) []*api.Claim {
	tx, claims := book.tx, n.claimsOf(w)
	pool := tx.Pool(n.pool)
	if pool == nil || allowance(tx.World, pool, w.shape.namespace) < len(claims) {
		return claims
	}
	Constraint.In(tx.World).judgeShapes(tx.World)
	o, made := book.offerTo(w, n.pool)
	if !w.shape.satisfiable || allowedWaiters(tx.World, w.shape) == 0 || book.heldBack(w, n.pool) {
		// It gets no offers, though the fault may lie with another pool or another claim.
		o.members, made = orderedFor(tx.World, pool).match(n.wants), true
	}
	var without []*api.Claim
	for i, claim := range claims {
		if !made || o.members[i] == nil {
			without = append(without, claim)
		}
	}
	return without
}

// noMember is the refusal of a claim, which is one of so many that are wanted of its pool together.
func noMember(w *world.World, pool *api.Pool, claim *api.Claim, wanted int, short shortage) []world.Cause {
	message := fmt.Sprintf("pool %q has no free member that satisfies the claim", pool.Name)
	switch {
	case allowance(w, pool, claim.Namespace) < wanted:
		message = limitMessage(w, pool, claim.Namespace, wanted)
	case short != noShortage:
		message = claimShortageMessage(pool, claim, wanted, short)
	}
	return world.Because(api.CauseNoMemberAvailable, "%s", message)
}

// CreateMember stores a member, and serves the queue in the same commit. Its pool need not exist yet.
func CreateMember(tx *world.Tx, member *api.Member) world.Answer[*api.Member] {
	if tx.Member(member.Name) != nil {
		return world.Answer[*api.Member]{Objection: world.AlreadyExists}
	}
	pool := tx.Pool(member.Spec.Pool)
	if pool != nil && pool.DeletionTimestamp != nil {
		return world.Answer[*api.Member]{Objection: world.PoolTerminating}
	}
	fresh := *member
	fresh.Status = api.MemberStatus{State: member.Spec.InitialState, StateTime: tx.MicroStamp(), Sequence: tx.Sequence()}
	tx.Put(&fresh)
	serveQueue(tx, pool, false)
	answer := world.Answer[*api.Member]{Object: tx.Member(member.Name)}
	if pool == nil {
		tx.NeedCurrent()
		answer.Warning = fmt.Sprintf("spec.pool: there is no pool %q yet, so nothing can claim the member", member.Spec.Pool)
	}
	return answer
}
