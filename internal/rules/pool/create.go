package pool

import (
	"cmp"
	"fmt"
	"slices"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CreateClaim stores a claim, Bound if a member is left for it after those before it in the queue.
// It also serves one step of the queue, and keeps the claim's status.requestedBy and status.ignoresCordon.
func CreateClaim(tx *world.Tx, claim *api.Claim) world.Answer[*api.Claim] {
	tx.NeedCurrent()
	if objection := objectionTo(tx, claim); objection != world.NoObjection {
		return world.Answer[*api.Claim]{Objection: objection}
	}
	if !caughtUp(tx, claim.Spec.Pool) {
		return world.Answer[*api.Claim]{}
	}
	pool, x := tx.Pool(claim.Spec.Pool), indexOf(tx.World, claim.Spec.Pool)
	serveQueue(tx, x, false)
	fresh := newClaim(tx, claim, tx.Sequence())
	refuse, waitsForHost := claim.Spec.WhenEmpty == api.WhenEmptyRefuse, pool.Spec.BindingMode == api.BindWaitForHost
	if len(x.needs) > 0 && !waitsForHost {
		if causes := joinQueue(tx, []*api.Claim{fresh}, refuse); causes != nil {
			return world.Answer[*api.Claim]{Objection: world.Refused, Causes: causes[0]}
		}
		return world.Answer[*api.Claim]{Object: tx.Claim(world.KeyOf(claim))}
	}
	// The queue keeps nothing, so the claim need not join it to learn what is left.
	w, allowed := wantOf(claim), x.allowance(claim.Namespace) > 0
	chosen := x.choose(tx, w, nil, 1)
	switch {
	case refuse && (!allowed || len(chosen) == 0 && (!x.provisions(w) || x.room(tx) <= 0)):
		causes := x.noMember(claim, 1, x.judgeSupply(tx, []*want{w}).shortage)
		return world.Answer[*api.Claim]{Objection: world.Refused, Causes: causes}
	case allowed && len(chosen) > 0 && !waitsForHost:
		return world.Answer[*api.Claim]{Object: assign(tx, fresh, chosen[0].member)}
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
		IgnoresCordon: claim.Status.IgnoresCordon,
	}
	fresh.Spec.LeaseDuration = cmp.Or(claim.Spec.LeaseDuration, tx.Pool(claim.Spec.Pool).Spec.DefaultLeaseDuration)
	if fresh.Spec.LeaseDuration != nil {
		fresh.Status.RenewTime = tx.MicroStamp()
	}
	return &fresh
}

// joinQueue stores the new claims of one waiter, and serves them if their turn leaves them members.
// If not, and refuse is true, it takes them out again and returns the causes of each. Their pools must be settled.
func joinQueue(tx *world.Tx, claims []*api.Claim, refuse bool) [][]world.Cause {
	for _, claim := range claims {
		showWaiting(tx, claim, tx.Pool(claim.Spec.Pool))
		tx.Put(claim)
	}
	w := waiterOf(tx.World, claims[0])
	w.takeTurn(tx)
	if all := w.assignments(); all != nil {
		for _, a := range all {
			assign(tx, a.claim, a.member)
		}
		return nil
	}
	if !refuse {
		return nil
	}
	causes := make([][]world.Cause, len(claims))
	for _, p := range w.places {
		for _, claim := range p.lacking(tx) {
			causes[slices.Index(claims, claim)] = p.need.x.noMember(claim, len(p.need.asks), p.need.shortage)
		}
	}
	for _, claim := range claims {
		tx.Delete(claim)
	}
	return causes
}

// lacking lists the claims of a place that its pool has no member for.
func (p *place) lacking(tx *world.Tx) (without []*api.Claim) {
	x, claims, members := p.need.x, p.claims(), p.members
	if x.pool == nil || x.allowance(p.share.namespace) < len(claims) || p.waiter.shape.satisfiable() && !p.within {
		return claims
	}
	if members == nil {
		members = x.pick(tx, p) // It gets no offers, though the fault may lie with another pool or another claim.
	}
	for i, claim := range claims {
		if members[i] == nil {
			without = append(without, claim)
		}
	}
	return without
}

// noMember is the refusal of a claim, which is one of so many that are wanted of its pool together.
func (x *poolIndex) noMember(claim *api.Claim, wanted int, short shortage) []world.Cause {
	message := fmt.Sprintf("pool %q has no free member that satisfies the claim", x.name)
	switch {
	case x.allowance(claim.Namespace) < wanted:
		message = x.limitMessage(claim.Namespace, wanted)
	case short != noShortage:
		message = x.shortageMessage(claim, wanted, short)
	}
	return world.Because(api.CauseNoMemberAvailable, "%s", message)
}

// CreateMember stores a member, and serves the queue in the same commit unless that is long work.
// Its pool need not exist yet.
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
	if x := indexOf(tx.World, member.Spec.Pool); pool != nil && x.settle(tx) {
		serveQueue(tx, x, false)
	}
	answer := world.Answer[*api.Member]{Object: tx.Member(member.Name)}
	if pool == nil {
		tx.NeedCurrent()
		answer.Warning = fmt.Sprintf("spec.pool: there is no pool %q yet, so nothing can claim the member", member.Spec.Pool)
	}
	return answer
}
