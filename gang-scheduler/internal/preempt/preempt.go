// Package preempt chooses whom to evict so that a gang fits.
//
// It takes pods out of the view one priority at a time, from the lowest, until a search finds a plan. Then it puts back
// all that the plan can do without. The plugins judge both steps, so this cures any constraint that they know.
package preempt

import (
	"context"
	"math"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/gang-scheduler/internal/plugins"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Request is a gang that may evict pods below a priority.
type Request struct {
	place.Request
	Gang     podgroup.ID
	Priority int32
	// Protected has the pods that the cluster will not let go.
	Protected sets.Set[types.UID]
	Budgets   []*policyv1.PodDisruptionBudget
	Objects   podgroup.Objects
}

// Preemption is a plan, and the pods that are in its way.
type Preemption struct {
	Plan    place.Plan
	Victims []*cluster.Pod
	// Leaving are in its way too, and are going already.
	Leaving []*cluster.Pod
	// NeedsDevices is true if the plan needs devices that the cluster has not yet taken back.
	NeedsDevices bool
}

// InTheWay has the victims and the pods that are leaving.
func (p *Preemption) InTheWay() (uids []types.UID) {
	for _, pod := range slices.Concat(p.Victims, p.Leaving) {
		uids = append(uids, pod.UID)
	}
	return uids
}

// Find gives nil if no eviction would make the gang fit. It leaves the view as it found it.
func Find(ctx context.Context, p *plugins.Plugins, r Request) *Preemption {
	all, affinity := unitsFor(p.View, r), affinityOf(r.Pods)
	// Taking out a pod that the gang must be near would hide the very plans that it needs.
	unneeded := slices.DeleteFunc(slices.Clone(all), func(u *unit) bool { return !u.leaving && u.matches(affinity) })
	unprotected := slices.DeleteFunc(slices.Clone(unneeded), isProtected)
	for _, units := range slices.CompactFunc([][]*unit{unprotected, unneeded, all}, slices.Equal) {
		if found := among(ctx, p, r.Request, units); found != nil {
			return found
		}
	}
	return nil
}

// affinityOf has the required affinity terms of some pods, once for each shape.
func affinityOf(pods []*framework.PodInfo) (terms []fwk.AffinityTerm) {
	shapes := sets.New[string]()
	for _, pod := range pods {
		if shape := place.Shape(pod.Pod); !shapes.Has(shape) {
			shapes.Insert(shape)
			terms = append(terms, pod.RequiredAffinityTerms...)
		}
	}
	return terms
}

func (u *unit) matches(terms []fwk.AffinityTerm) bool {
	return slices.ContainsFunc(terms, func(term fwk.AffinityTerm) bool {
		return slices.ContainsFunc(u.all(), func(pod *cluster.Pod) bool { return term.Matches(pod.Pod, nil) })
	})
}

// among gives the preemption with the fewest protected victims, and of those the one with the lowest priorities.
func among(ctx context.Context, p *plugins.Plugins, r place.Request, units []*unit) (best *Preemption) {
	room, fewest := newRoom(p.View, r.Pods, p.Counted), math.MaxInt
	var out []*unit
	for _, tier := range tiers(units) {
		room.offer(tier)
		out = slices.Concat(tier, out)
		restore := p.View.Without(uidsOf(out))
		t := trial{p, place.Find(ctx, p, cluster.Scene{Layer: p.View.Open, Later: true}, r, room).Plan}
		// A plan may rest on a pod for which room is only kept. No eviction would make up for that.
		sound := t.plan != nil && t.valid(ctx, true)
		if restore(); !sound {
			continue
		}
		victims := t.victims(ctx, room, out)
		protected := len(slices.DeleteFunc(slices.Clone(victims), func(u *unit) bool { return !u.protected }))
		found := t.preemption(ctx, victims)
		if found != nil && len(found.Victims) <= api.MaxBindingSetSize && protected < fewest {
			best, fewest = found, protected
		}
		if fewest == 0 {
			break
		}
	}
	return best
}

// tiers has the pods that are leaving, even if there are none, and then the others by rising priority.
func tiers(units []*unit) [][]*unit {
	var leaving []*unit
	byPriority := map[int32][]*unit{}
	for _, u := range units {
		if u.leaving {
			leaving = append(leaving, u)
		} else {
			byPriority[u.rank.Priority] = append(byPriority[u.rank.Priority], u)
		}
	}
	tiers := [][]*unit{leaving}
	for _, priority := range sets.List(sets.KeySet(byPriority)) {
		tiers = append(tiers, byPriority[priority])
	}
	return tiers
}

// trial asks the plugins about one plan.
type trial struct {
	plugins *plugins.Plugins
	plan    place.Plan
}

// valid is about the actual pods: nobody is evicted for room that is only kept. With later, the devices of those that
// have gone are free.
func (t trial) valid(ctx context.Context, later bool) bool {
	return place.Valid(ctx, t.plugins, cluster.Scene{Layer: t.plugins.View.Actual, Later: later, Kept: true}, t.plan)
}

// victims gives those of the units that the plan cannot do without.
func (t trial) victims(ctx context.Context, room *room, units []*unit) []*unit {
	reprieved, victims := room.reprieve(units, t.plan)
	defer t.plugins.View.Without(uidsOf(victims))()
	victims = append(victims, t.inTheWay(ctx, reprieved)...)
	known := sets.New(victims...)
	for _, u := range victims {
		victims = append(victims, slices.DeleteFunc(slices.Clone(u.surplus), known.Has)...)
	}
	return victims
}

// inTheWay finds the units that stand in the plan's way for more than their resources. Most do not, so it asks about
// many at once, and halves them only if the answer is no. The earlier ones are the first to be reprieved.
func (t trial) inTheWay(ctx context.Context, units []*unit) []*unit {
	if len(units) == 0 || t.valid(ctx, true) {
		return nil
	}
	if len(units) == 1 {
		return units
	}
	earlier, later := units[:len(units)/2], units[len(units)/2:]
	restore := t.plugins.View.Without(uidsOf(later))
	found := t.inTheWay(ctx, earlier)
	restore()
	defer t.plugins.View.Without(uidsOf(found))()
	return slices.Concat(found, t.inTheWay(ctx, later))
}

// preemption gives nil if the plan does not hold without the units.
func (t trial) preemption(ctx context.Context, units []*unit) *Preemption {
	p := &Preemption{Plan: t.plan}
	for _, u := range units {
		if u.leaving {
			p.Leaving = append(p.Leaving, u.pods...)
		} else {
			p.Victims = append(p.Victims, u.pods...)
		}
	}
	defer t.plugins.View.Without(p.InTheWay())()
	if p.NeedsDevices = !t.valid(ctx, false); p.NeedsDevices && !t.valid(ctx, true) {
		return nil
	}
	return p
}
