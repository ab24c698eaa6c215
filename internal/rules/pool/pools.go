package pool

import (
	"cmp"
	"iter"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// pools indexes the members and claims of all pools.
type pools struct {
	byName map[string]*poolIndex
	// holders has the members by the claim that they name, and users counts the live pods that use each claim.
	holders world.MultiMap[types.UID, string]
	users   world.Counts[world.Key]

	waiters map[waiterKey]*waiter
	shapes  map[shapeKey]*shape
	// timed counts the claims whose lease is running, and the pools that have timeouts.
	timed int32
}

// Constraint finds, in a world, the constraint that the claims of berth's own pods are.
var Constraint = world.Register(func() *pools {
	return &pools{
		byName: map[string]*poolIndex{}, holders: world.MultiMap[types.UID, string]{}, users: world.Counts[world.Key]{},
		waiters: map[waiterKey]*waiter{}, shapes: map[shapeKey]*shape{},
	}
})

var _ world.ChangeIndex = (*pools)(nil)

func (*pools) AccountObject(world.Object, bool) {}

// AccountChange keeps what the index knows of an object through the changes that do not concern it, such as a renewal.
func (p *pools) AccountChange(old, current world.Object) {
	switch cmp.Or(current, old).(type) {
	case *api.Member:
		before, _ := old.(*api.Member)
		after, _ := current.(*api.Member)
		if before != nil && after != nil && before.Spec.Pool != after.Spec.Pool {
			p.accountMember(before, nil)
			before = nil
		}
		p.accountMember(before, after)
	case *api.Claim:
		before, _ := old.(*api.Claim)
		after, _ := current.(*api.Claim)
		if !p.keepPlace(before, after) {
			p.accountClaim(before, false)
			p.accountClaim(after, true)
		}
	case *api.Pool:
		before, _ := old.(*api.Pool)
		after, _ := current.(*api.Pool)
		for i, pool := range [...]*api.Pool{before, after} {
			if pool != nil && len(pool.Spec.Timeouts) > 0 {
				count(&p.timed, i == 1)
			}
		}
		p.change(cmp.Or(current, old).GetName(), func(x *poolIndex) { x.setPool(after) })
	}
}

func (p *pools) accountMember(before, after *api.Member) {
	for i, member := range [...]*api.Member{before, after} {
		if member != nil && member.Status.ClaimRef != nil {
			p.holders.Set(member.Status.ClaimRef.UID, member.Name, i == 1)
		}
	}
	p.change(cmp.Or(after, before).Spec.Pool, func(x *poolIndex) { x.accountMember(before, after) })
}

func (p *pools) accountClaim(claim *api.Claim, present bool) {
	if claim == nil {
		return
	}
	if claim.Spec.LeaseDuration != nil && (waits(claim) || claim.Status.Phase == api.ClaimBound) {
		count(&p.timed, present)
	}
	p.change(claim.Spec.Pool, func(x *poolIndex) {
		if x.accountClaim(claim, present); waits(claim) {
			p.accountWaiting(claim, present)
		}
	})
}

func (p *pools) AccountHolding(h *world.Holding, present bool) {
	for _, name := range h.Claims {
		p.users.Count(world.ClaimKey(h.Namespace, name), present)
	}
}

func (p *pools) change(pool string, change func(*poolIndex)) {
	x := p.byName[pool]
	if x == nil {
		x = newPoolIndex(pool)
		p.byName[pool] = x
	}
	change(x)
	world.SetIn(p.byName, pool, x, x.pool != nil || len(x.members)+len(x.claims) > 0)
}

// indexOf returns a pool's index, which stays the same while the pool exists.
func indexOf(w *world.World, pool string) *poolIndex {
	return cmp.Or(Constraint.In(w).byName[pool], emptyIndex)
}

// inUse reports whether a live pod uses a claim.
func inUse(w *world.World, claim world.Key) bool { return Constraint.In(w).users[claim] > 0 }

// holdsMember reports whether any member says that the claim holds it.
func holdsMember(w *world.World, claim *api.Claim) bool {
	return len(Constraint.In(w).holders[claim.UID]) > 0
}

// ClaimsOf yields the claims on a pool, in any phase.
func ClaimsOf(w *world.World, pool string) iter.Seq[world.Key] {
	return maps.Keys(indexOf(w, pool).claims)
}

// MembersOf yields the names of a pool's members.
func MembersOf(w *world.World, pool string) iter.Seq[string] {
	return maps.Keys(indexOf(w, pool).members)
}

// PartnersOf yields the other pools that the sets waiting on a pool need. A change to one may matter to the others.
func PartnersOf(w *world.World, pool string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for partner := range indexOf(w, pool).partners {
			if !yield(partner.name) {
				return
			}
		}
	}
}

// Awaited reports whether a member is free, and claims wait on its pool.
func Awaited(w *world.World, member *api.Member) bool {
	x := indexOf(w, member.Spec.Pool)
	e := x.members[member.Name]
	return e != nil && e.free() && len(x.needs) > 0
}

// HoldersOf yields the names of the members that say that a claim holds them.
func HoldersOf(w *world.World, claim types.UID) iter.Seq[string] {
	return maps.Keys(Constraint.In(w).holders[claim])
}

// Waiting counts the claims that are Pending, in all pools.
func Waiting(w *world.World) int {
	total := 0
	for _, x := range Constraint.In(w).byName {
		total += x.waiting.Len()
	}
	return total
}

// Timed reports whether anything would end because berth was not heard from: a lease, or a pool's timeout.
func Timed(w *world.World) bool { return Constraint.In(w).timed > 0 }

// Census is a pool's members and queue in figures.
type Census struct {
	States  map[api.MemberState]int
	Claimed int
	Waiting int
	// WaitingSince is when the oldest waiting claim was created, or zero.
	WaitingSince time.Time
	Stalled      bool
}

// CensusOf counts a pool's members and waiting claims.
func CensusOf(w *world.World, pool *api.Pool) Census {
	x := indexOf(w, pool.Name)
	c := Census{
		States: maps.Clone(x.states), Claimed: int(x.claimed), Waiting: x.waiting.Len(),
		Stalled: meta.IsStatusConditionTrue(pool.Status.Conditions, api.ConditionStalled),
	}
	if oldest, found := x.waiting.Min(); found {
		c.WaitingSince = oldest.CreationTimestamp.Time
	}
	return c
}
