package pool

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// choosable has the states in which a member can be claimed, best first.
var choosable = [...]api.MemberState{api.MemberRunning, api.MemberResuming, api.MemberHibernating}

// unchoosable is the first tier of the spares that no claim can have yet. Each state has two tiers, of which the second
// is for the members of an earlier template.
const unchoosable = 2 * len(choosable)

// rank is a spare member's place in the order of choice: by state, template and size, then by last use or age.
type rank struct {
	tier int
	size []amount
	// since is when it began to resume, or else when it was last released, if the pool goes by that.
	since, age int64
	name       string
}

type amount struct {
	name     corev1.ResourceName
	quantity resource.Quantity
}

func (x *poolIndex) rankOf(member *api.Member) rank {
	r := rank{size: sizeOf(member.Spec.Capacity), age: member.Status.Sequence, name: member.Name}
	r.tier, r.since = x.standingOf(member)
	return r
}

// standingOf gives the parts of a rank that depend on the pool.
func (x *poolIndex) standingOf(member *api.Member) (tier int, since int64) {
	status := &member.Status
	if tier = 2 * slices.Index(choosable[:], status.State); tier < 0 || status.CleanedToken != status.FencingToken {
		tier = unchoosable
	} else if x.outdated(member) {
		tier++
	}
	switch released := lastRelease(member); {
	case status.State == api.MemberResuming && status.StateTime != nil:
		since = status.StateTime.UnixMicro()
	case released != nil && x.pool != nil && x.pool.Spec.Choice == api.ChooseLeastRecentlyUsed:
		since = released.UnixMicro()
	}
	return tier, since
}

func sizeOf(list corev1.ResourceList) []amount {
	var size []amount
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if quantity := list[name]; quantity.Sign() > 0 {
			size = append(size, amount{name, quantity})
		}
	}
	return size
}

// compareSizes goes through the resources by name, with zero for one that is absent.
// So a size that covers another is never the lesser.
func compareSizes(a, b []amount) int {
	return slices.CompareFunc(a, b, func(x, y amount) int {
		return cmp.Or(cmp.Compare(y.name, x.name), x.quantity.Cmp(y.quantity))
	})
}

func (a *rank) compare(b *rank) int {
	if order := cmp.Compare(a.tier, b.tier); order != 0 {
		return order
	}
	if order := compareSizes(a.size, b.size); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.age, b.age)); order != 0 {
		return order
	}
	return cmp.Compare(a.name, b.name)
}
