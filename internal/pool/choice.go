package pool

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ranks are the choosable states, best first.
var ranks = [...]api.MemberState{api.MemberRunning, api.MemberResuming, api.MemberHibernating}

const unchoosable = len(ranks)

// spareMember is a spare member with its place in the order of choice: by state, then size, then last use or age.
type spareMember struct {
	rank int
	size []amount
	// since is when it began to resume, or else when it was last released, if the pool goes by that.
	since, age int64
	name       string
	member     *api.Member
	hosts      labels.Selector

	free    bool
	freedAt int64
}

type amount struct {
	name     corev1.ResourceName
	quantity resource.Quantity
}

func newSpare(member *api.Member, byUse bool) *spareMember {
	status := &member.Status
	it := &spareMember{
		rank: slices.Index(ranks[:], status.State), size: sizeOf(member.Spec.Capacity), age: status.Sequence,
		name: member.Name, member: member, hosts: world.Selector(member.Spec.HostSelector),
	}
	if it.rank < 0 || status.CleanedToken != status.FencingToken {
		it.rank = unchoosable
	}
	if status.State == api.MemberResuming && status.StateTime != nil {
		it.since = status.StateTime.UnixMicro()
	} else if last := len(status.History) - 1; byUse && last >= 0 && status.History[last].Until != nil {
		it.since = status.History[last].Until.UnixMicro()
	}
	return it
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

func (a *spareMember) compare(b *spareMember) int {
	if order := cmp.Compare(a.rank, b.rank); order != 0 {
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

func (a *spareMember) before(b *spareMember) bool { return a.compare(b) < 0 }

func (a *spareMember) reachedBy(hosts []*api.Host) bool {
	return !slices.ContainsFunc(hosts, func(host *api.Host) bool { return !reaches(host, a.member, a.hosts) })
}

// facet picks out some of a pool's free members. The zero facet picks all.
type facet struct {
	label, value string
	// byHost picks those pinned to the host named by value, or with an empty value those pinned to none.
	byHost bool
}

func facetsOf(member *api.Member) []facet {
	facets := make([]facet, 0, 2+len(member.Labels))
	facets = append(facets, facet{}, facet{byHost: true, value: member.Spec.Host})
	for label, value := range member.Labels {
		facets = append(facets, facet{label: label, value: value})
	}
	return facets
}

// choose returns the best free members for a claim, up to limit, best first. Each of the hosts must reach them.
func (x *poolIndex) choose(w want, hosts []*api.Host, limit int) []*api.Member {
	if it := x.spares[w.member]; it != nil && it.free && w.suits(it.member) && it.reachedBy(hosts) {
		return []*api.Member{it.member}
	}
	if w.member != "" || len(x.free) == 0 {
		return nil
	}
	var chosen []*api.Member
	for i, wanted := range w.selectors {
		suits := func(it *spareMember) bool {
			selects := func(s labels.Selector) bool { return s.Matches(labels.Set(it.member.Labels)) }
			return selects(wanted) && w.coveredBy(it.member.Spec.Capacity) && it.reachedBy(hosts) &&
				!slices.ContainsFunc(w.selectors[:i], selects)
		}
		var found []*spareMember
		for _, f := range x.narrowest(wanted, hosts) {
			found = append(found, firstIn(x.free[f], w.least, suits, limit-len(chosen))...)
		}
		slices.SortFunc(found, (*spareMember).compare)
		for _, it := range found {
			if chosen = append(chosen, it.member); len(chosen) == limit {
				return chosen
			}
		}
	}
	return chosen
}

// narrowest finds the disjoint facets with the fewest members that hold every member that could suit.
func (x *poolIndex) narrowest(wanted labels.Selector, hosts []*api.Host) []facet {
	options := [][]facet{{{}}}
	if len(hosts) > 0 {
		options = append(options, []facet{{byHost: true}, {byHost: true, value: hosts[0].Name}})
	}
	requirements, _ := wanted.Requirements()
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.In {
			continue
		}
		var option []facet
		for value := range r.Values() {
			option = append(option, facet{label: r.Key(), value: value})
		}
		options = append(options, option)
	}
	size := func(option []facet) (n int) {
		for _, f := range option {
			n += treeLen(x.free[f])
		}
		return n
	}
	return slices.MinFunc(options, func(a, b []facet) int { return cmp.Compare(size(a), size(b)) })
}

// firstIn skips, in each state, the members that are too small to be worth a look.
func firstIn(
	tree *btree.BTreeG[*spareMember], least []amount, suits func(*spareMember) bool, limit int,
) []*spareMember {
	var found []*spareMember
	for rank := 0; tree != nil && rank < unchoosable && len(found) < limit; rank++ {
		tree.AscendGreaterOrEqual(&spareMember{rank: rank, size: least, since: math.MinInt64}, func(it *spareMember) bool {
			if it.rank == rank && suits(it) {
				found = append(found, it)
			}
			return it.rank == rank && len(found) < limit
		})
	}
	return found
}
