package pool

import (
	"cmp"
	"iter"
	"maps"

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
}

// Constraint finds, in a world, the constraint that the claims of berth's own pods are.
var Constraint = world.Register(func() *pools {
	return &pools{
		byName: map[string]*poolIndex{}, holders: world.MultiMap[types.UID, string]{}, users: world.Counts[world.Key]{},
	}
})

func (p *pools) AccountObject(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *api.Member:
		if ref := obj.Status.ClaimRef; ref != nil {
			p.holders.Set(ref.UID, obj.Name, present)
		}
		p.change(obj.Spec.Pool, func(x *poolIndex) { x.accountMember(obj, present) })
	case *api.Claim:
		p.change(obj.Spec.Pool, func(x *poolIndex) { x.accountClaim(obj, present) })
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
	if x.members == 0 && len(x.claims) == 0 {
		delete(p.byName, pool)
	}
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

// HoldersOf yields the names of the members that say that a claim holds them.
func HoldersOf(w *world.World, claim types.UID) iter.Seq[string] {
	return maps.Keys(Constraint.In(w).holders[claim])
}

// Waiting counts the claims that are Pending, in all pools.
func Waiting(w *world.World) int {
	total := 0
	for _, x := range Constraint.In(w).byName {
		total += int(x.waiting)
	}
	return total
}
