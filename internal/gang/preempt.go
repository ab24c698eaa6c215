package gang

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// evictor says which gangs may be taken for victims. A gang goes whole or not at all.
type evictor struct {
	// upTo is the highest priority that may go.
	upTo int32
	// most is all that the preemptor may take of a node on which room is kept.
	most      room
	protected sets.Set[*gang]
	// spared are not taken at any cost.
	spared sets.Set[*gang]
}

// protectedCost is more than that of all the victims that one set may have.
const protectedCost = api.MaxBindingSetSize + 1

// costOf counts the pods of some victims, and far more for those that are protected.
func (e *evictor) costOf(victims []*gang) (cost int) {
	for _, g := range victims {
		if cost += len(g.placed); e.protected.Has(g) {
			cost += protectedCost
		}
	}
	return cost
}

func podsOf(gangs []*gang) (pods int) {
	for _, g := range gangs {
		pods += len(g.placed)
	}
	return pods
}

// preempt returns the plan with the fewest protected victims, and then with those of the lowest priority, or nil.
func (s *search) preempt(all map[id]*gang, protected sets.Set[*gang]) (best *plan) {
	below := int32(math.MaxInt32)
	for _, m := range s.gang.waiting {
		if below = min(below, corev1helpers.PodPriority(m.Pod)); ptr.Deref(m.Spec.PreemptionPolicy,
			"") == corev1.PreemptNever {
			return nil
		}
	}
	priorities, denied := sets.New[int32](), sets.New[*gang]()
	for _, g := range all {
		if s.spared.Has(g.id) {
			denied.Insert(g)
		}
		if len(g.placed) > 0 && g.priority < below {
			priorities.Insert(g.priority)
		}
	}
	room, most := roomToPreempt(below)
	if p := s.pack(room, nil); p != nil {
		return p
	}
	fewest := math.MaxInt
	// The packing puts spread before cost, so only a search without the protected is sure to avoid them.
	for _, spared := range []sets.Set[*gang]{protected.Union(denied), denied} {
		for _, upTo := range sets.List(priorities) {
			e := &evictor{upTo, most, protected, spared}
			if p := s.pack(room, e); p != nil && podsOf(p.victims) <= api.MaxBindingSetSize &&
				e.costOf(p.victims)/protectedCost < fewest {
				best, fewest = p, e.costOf(p.victims)/protectedCost
			}
			if fewest == 0 {
				return best
			}
		}
		if len(protected) == 0 {
			break
		}
	}
	return best
}

func leaving(n *node) amounts { return n.leaving }

// evictions finds, for one shape in one plan, the victims that would make room on each node.
type evictions struct {
	*evictor
	plan  *plan
	needs amounts
	// known has the nodes that have been looked at since they last changed. Nil means that nothing would help.
	known map[*node][]*gang
}

// forShape works for a nil evictor too, which takes no victims.
func (e *evictor) forShape(p *plan, s *shape) *evictions {
	return &evictions{e, p, s.needs, map[*node][]*gang{}}
}

func (e *evictions) cost(n *node) (cost int, possible bool) {
	if e.evictor != nil && n.kept != nil {
		if e.plan.allowance[n] == nil {
			e.plan.allowance[n] = e.most(n)
		}
		if e.plan.allowance[n].holds(e.needs) == 0 {
			return 0, false
		}
	}
	if _, ok := e.known[n]; !ok {
		if e.plan.free(n).holds(e.needs) > 0 {
			return 0, true
		}
		if e.evictor == nil {
			return 0, false
		}
		e.known[n] = e.choose(n)
	}
	return e.costOf(e.known[n]), e.known[n] != nil
}

// choose takes all that it may from a node, and then gives back each that the pod can do without: first those that
// cost more and then the smaller, so that few pods go, and of equals the more important.
func (e *evictions) choose(n *node) (victims []*gang) {
	free, shares := maps.Clone(e.plan.free(n)), map[*gang]amounts{}
	for _, g := range n.gangs {
		if g.priority <= e.upTo && !e.spared.Has(g) && !slices.Contains(e.plan.victims, g) {
			shares[g] = g.shareOf(n)
			free.add(shares[g], 1)
		}
	}
	if free.holds(e.needs) == 0 {
		return nil
	}
	weight := func(g *gang) (sum float64) {
		for name, amount := range e.needs {
			sum += float64(shares[g][name]) / float64(amount)
		}
		return sum
	}
	for _, g := range slices.SortedFunc(maps.Keys(shares), func(a, b *gang) int {
		return cmp.Or(e.costOf([]*gang{b})-e.costOf([]*gang{a}), cmp.Compare(weight(a), weight(b)), a.compare(b))
	}) {
		if free.add(shares[g], -1); free.holds(e.needs) == 0 {
			free.add(shares[g], 1)
			victims = append(victims, g)
		}
	}
	return victims
}

func (g *gang) shareOf(n *node) amounts {
	share := amounts{}
	for _, m := range g.placed {
		if m.node == n {
			share.add(m.needs, 1)
		}
	}
	return share
}

// apply takes the victims for one more pod on a node.
func (e *evictions) apply(n *node) {
	if allowance := e.plan.allowance[n]; allowance != nil {
		allowance.add(e.needs, -1)
	}
	for _, g := range e.known[n] {
		e.plan.victims = append(e.plan.victims, g)
		e.plan.chargeGang(g, -1)
		for _, m := range g.placed {
			delete(e.known, m.node)
		}
	}
}

func (p *plan) chargeGang(g *gang, times int) {
	for _, m := range g.placed {
		if m.node != nil {
			p.charge(m.node, m.needs, times)
		}
	}
}

// spareVictims gives back those that later victims have made needless.
func (p *plan) spareVictims() {
	slices.SortFunc(p.victims, (*gang).compare)
	p.victims = slices.DeleteFunc(p.victims, func(g *gang) bool {
		p.chargeGang(g, 1)
		needed := slices.ContainsFunc(g.placed, func(m *member) bool {
			return p.onNode[m.node] > 0 &&
				slices.ContainsFunc(slices.Collect(maps.Values(p.changed[m.node])), func(left int64) bool { return left < 0 })
		})
		if needed {
			p.chargeGang(g, -1)
		}
		return !needed
	})
}

// protectedBy finds the gangs with a pod that a PodDisruptionBudget has no disruption left for.
func protectedBy(budgets []*policyv1.PodDisruptionBudget, all map[id]*gang) sets.Set[*gang] {
	protected := sets.New[*gang]()
	// The least important get the disruptions that there are.
	gangs := slices.SortedFunc(maps.Values(all), func(a, b *gang) int { return b.compare(a) })
	for _, budget := range budgets {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		left := budget.Status.DisruptionsAllowed
		for _, g := range gangs {
			if err != nil || g.namespace != budget.Namespace {
				continue
			}
			for _, m := range g.placed {
				if !selector.Matches(labels.Set(m.Labels)) {
					continue
				}
				if left--; left < 0 {
					protected.Insert(g)
				}
			}
		}
	}
	return protected
}
