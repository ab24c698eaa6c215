package pool

import (
	"cmp"
	"iter"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/world"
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
	// changed and unjudged have the pools and the shapes that judgeShapes has yet to look at.
	changed  map[string]struct{}
	unjudged map[*shape]struct{}
}

// Constraint finds, in a world, the constraint that the claims of berth's own pods are.
var Constraint = world.Register(func() *pools {
	return &pools{
		byName: map[string]*poolIndex{}, holders: world.MultiMap[types.UID, string]{}, users: world.Counts[world.Key]{},
		waiters: map[waiterKey]*waiter{}, shapes: map[shapeKey]*shape{},
		changed: map[string]struct{}{}, unjudged: map[*shape]struct{}{},
	}
})

func (p *pools) AccountObject(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *api.Member:
		if ref := obj.Status.ClaimRef; ref != nil {
			p.holders.Set(ref.UID, obj.Name, present)
		}
		p.change(obj.Spec.Pool, func(x *poolIndex) {
			x.accountMember(obj, present)
			for n := range x.naming[obj.Name] {
				p.unjudged[n.shape] = struct{}{}
			}
		})
	case *api.Claim:
		p.change(obj.Spec.Pool, func(x *poolIndex) {
			if x.accountClaim(obj, present); waits(obj) {
				p.accountWaiting(obj, present)
			}
		})
	case *api.Pool:
		if p.byName[obj.Name] != nil {
			p.changed[obj.Name] = struct{}{}
		}
	}
}

func (p *pools) AccountHolding(h *world.Holding, present bool) {
	for _, name := range h.Claims {
		p.users.Count(world.ClaimKey(h.Namespace, name), present)
	}
}

func (p *pools) change(pool string, change func(*poolIndex)) {
	x := p.byName[pool]
	if x == nil {
		x = newPoolIndex()
		p.byName[pool] = x
	}
	change(x)
	used := len(x.members)+len(x.claims) > 0
	setInMap(p.byName, pool, x, used)
	setInMap(p.changed, pool, struct{}{}, used)
}

// indexOf returns a pool's index, for reading. An edit may replace it, so fetch it again after one.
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
	return maps.Keys(indexOf(w, pool).partners)
}

// Awaited reports whether a member is free, and claims wait on its pool.
func Awaited(w *world.World, member *api.Member) bool {
	x := indexOf(w, member.Spec.Pool)
	it := x.spares[member.Name]
	return it != nil && it.free && len(x.needs) > 0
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
