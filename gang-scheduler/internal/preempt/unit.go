package preempt

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// What a victim costs. An ordinary pod costs 1.
const (
	leavingCost = 1.0 / (4 * api.MaxBindingSetSize)
	surplusCost = 0.5
	// protectedCost is more than that of all the victims that one set may have.
	protectedCost = api.MaxBindingSetSize + 1
)

// unit is pods that are evicted together: a lone pod, one above its gang's minimum, or the rest of a gang.
type unit struct {
	pods []*cluster.Pod
	// surplus has the gang's pods above its minimum, which go if this unit does.
	surplus []*unit
	// rank and cost count those too.
	rank podgroup.Rank
	cost float64
	// leaving is true of a pod that need only be waited for.
	leaving   bool
	protected bool
}

func newUnit(pods []*cluster.Pod, surplus []*unit, each float64) *unit {
	u := &unit{pods: pods, surplus: surplus}
	var members []*podgroup.Member
	for _, pod := range u.all() {
		members = append(members, pod.Member)
	}
	u.rank = podgroup.RankOf(podgroup.ID{Namespace: pods[0].Namespace, Name: pods[0].Name}, members)
	u.cost = each * float64(len(members))
	return u
}

func (u *unit) all() []*cluster.Pod {
	pods := slices.Clip(u.pods)
	for _, each := range u.surplus {
		pods = append(pods, each.pods...)
	}
	return pods
}

func uidsOf(units []*unit) (uids []types.UID) {
	for _, u := range units {
		for _, pod := range u.pods {
			uids = append(uids, pod.UID)
		}
	}
	return uids
}

// unitsFor gives all that a gang may evict or wait for, with the most important first.
func unitsFor(view *cluster.View, r Request) (units []*unit) {
	gangs := sets.New[podgroup.ID]()
	for pod := range view.Pods() {
		switch {
		case pod.Leaving && pod.Node != "":
			u := newUnit([]*cluster.Pod{pod}, nil, leavingCost)
			u.leaving, units = true, append(units, u)
		case !pod.Evictable() || pod.Priority() >= r.Priority:
		case !pod.Ours || pod.Gang.Kind == podgroup.Lone:
			units = append(units, newUnit([]*cluster.Pod{pod}, nil, 1))
		case pod.Gang != r.Gang:
			gangs.Insert(pod.Gang)
		}
	}
	for id := range gangs {
		units = append(units, unitsOfGang(view, view.Gang(id), r.Objects)...)
	}
	units = slices.DeleteFunc(units, func(u *unit) bool {
		return !u.leaving && (u.rank.Priority >= r.Priority || slices.ContainsFunc(u.all(), func(pod *cluster.Pod) bool {
			return r.Protected.Has(pod.UID) || !pod.Evictable()
		}))
	})
	slices.SortFunc(units, func(a, b *unit) int { return a.rank.Compare(b.rank) })
	protect(units, r.Budgets)
	return units
}

// unitsOfGang splits off the junior pods above the minimum. A Job has none, and neither has a gang whose minimum is not
// known.
func unitsOfGang(view *cluster.View, g *podgroup.Gang, objects podgroup.Objects) (units []*unit) {
	minimum := len(g.Placed)
	if terms, err := g.Terms(objects); err == nil && g.Kind != podgroup.Job {
		minimum = min(minimum, terms.Minimum)
	}
	var core []*cluster.Pod
	for i, m := range g.Placed {
		if i < minimum {
			core = append(core, view.Pod(m.UID))
		} else {
			units = append(units, newUnit([]*cluster.Pod{view.Pod(m.UID)}, nil, surplusCost))
		}
	}
	if len(core) == 0 {
		return units
	}
	return append(units, newUnit(core, slices.Clone(units), 1))
}

// protect marks the units with a pod that a PodDisruptionBudget has no disruption left for. The least important get the
// disruptions that there are.
func protect(units []*unit, budgets []*policyv1.PodDisruptionBudget) {
	byNamespace := map[string][]*unit{}
	for _, u := range slices.Backward(units) {
		if !u.leaving {
			byNamespace[u.rank.Namespace] = append(byNamespace[u.rank.Namespace], u)
		}
	}
	for _, budget := range budgets {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil {
			continue
		}
		left := budget.Status.DisruptionsAllowed
		for _, u := range byNamespace[budget.Namespace] {
			for _, pod := range u.pods {
				if selector.Matches(labels.Set(pod.Labels)) {
					left--
					u.protected = u.protected || left < 0
				}
			}
		}
	}
	for _, u := range units {
		if u.protected = u.protected || slices.ContainsFunc(u.surplus, isProtected); u.protected {
			u.cost += protectedCost
		}
	}
}

func isProtected(u *unit) bool { return u.protected }

// sortForReprieve puts first those that it is best to spare: the costly, and then the small, so that few pods go. Of
// equals, the more important stay in front.
func sortForReprieve(units []*unit, size func(*unit) float64) {
	sizes := make(map[*unit]float64, len(units))
	for _, u := range units {
		sizes[u] = size(u)
	}
	slices.SortStableFunc(units, func(a, b *unit) int {
		return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(sizes[a], sizes[b]))
	})
}

// amounts is of the resources that a preemptor asks for.
type amounts map[corev1.ResourceName]int64

func (a amounts) add(other amounts, times int64) {
	for name := range a {
		a[name] += times * other[name]
	}
}

func (a amounts) short() bool {
	for _, amount := range a {
		if amount < 0 {
			return true
		}
	}
	return false
}
