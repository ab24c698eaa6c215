package preempt

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/place"
)

// room is the arithmetic of a preemption. It guides the search to the nodes where the fewest pods would have to go, and
// makes the first guess at the victims. The plugins have the last word.
type room struct {
	resources []corev1.ResourceName
	requests  map[*framework.PodInfo]amounts
	// shapes has one pod to stand for each that asks the same.
	shapes map[*framework.PodInfo]*framework.PodInfo
	// free is what each node has left before anybody is evicted, and change what the choices so far have done to that.
	free, change map[string]amounts

	units   map[string][]*unit
	shares  map[*unit]map[string]amounts
	evicted sets.Set[*unit]
	// victims remembers the answers of victimsFor, until the node changes.
	victims map[string]map[*framework.PodInfo][]*unit
}

var _ place.Guide = (*room)(nil)

// newRoom must see the view before any unit is taken out of it.
func newRoom(
	view *cluster.View, pods []*framework.PodInfo, counted func(*framework.PodInfo) []corev1.ResourceName,
) *room {
	r := &room{
		requests: map[*framework.PodInfo]amounts{}, shapes: map[*framework.PodInfo]*framework.PodInfo{},
		free: map[string]amounts{}, change: map[string]amounts{}, units: map[string][]*unit{},
		shares: map[*unit]map[string]amounts{}, evicted: sets.New[*unit](),
	}
	resources, first := sets.New[corev1.ResourceName](), map[string]*framework.PodInfo{}
	for _, pod := range pods {
		r.requests[pod] = amounts{}
		for _, name := range counted(pod) {
			r.requests[pod][name] = cluster.Request(pod, name)
			resources.Insert(name)
		}
		shape := place.Shape(pod.Pod)
		if first[shape] == nil {
			first[shape] = pod
		}
		r.shapes[pod] = first[shape]
	}
	r.resources = sets.List(resources)
	for _, node := range view.Actual.Nodes() {
		name := node.Node().Name
		r.free[name], r.change[name] = amounts{}, amounts{}
		for _, resource := range r.resources {
			// What is free and kept is not to be had, but nobody is evicted for the rest of what is kept.
			r.free[name][resource] = min(cluster.Free(node, resource), max(cluster.Free(view.Open.Node(name), resource), 0))
			r.change[name][resource] = 0
		}
	}
	return r
}

// offer makes units candidates for eviction.
func (r *room) offer(units []*unit) {
	r.victims = map[string]map[*framework.PodInfo][]*unit{}
	for _, u := range units {
		r.shares[u] = map[string]amounts{}
		for _, pod := range u.pods {
			if r.shares[u][pod.Node] == nil {
				r.shares[u][pod.Node] = amounts{}
				r.units[pod.Node] = append(r.units[pod.Node], u)
			}
			for _, resource := range r.resources {
				r.shares[u][pod.Node][resource] += cluster.Request(pod.Info, resource)
			}
		}
	}
}

// size is a unit's part of a node, measured in what the preemptor wants there.
func (r *room) size(u *unit, node string, wanted amounts) (sum float64) {
	for _, resource := range r.resources {
		if wanted[resource] > 0 {
			sum += float64(r.shares[u][node][resource]) / float64(wanted[resource])
		}
	}
	return sum
}

// left is what a node would have of the wanted resources, if those were taken and all its candidates evicted.
func (r *room) left(node string, wanted amounts) (amounts, []*unit) {
	left := maps.Clone(wanted)
	for resource, amount := range wanted {
		left[resource] = r.free[node][resource] + r.change[node][resource] - amount
	}
	candidates := slices.DeleteFunc(slices.Clone(r.units[node]), r.evicted.Has)
	for _, u := range candidates {
		left.add(r.shares[u][node], 1)
	}
	return left, candidates
}

// victimsFor takes all that it may from a node, and then gives back each that the pod can do without.
func (r *room) victimsFor(pod *framework.PodInfo, node string) []*unit {
	victims, known := r.victims[node][r.shapes[pod]]
	if known {
		return victims
	}
	left, candidates := r.left(node, r.requests[pod])
	sortForReprieve(candidates, func(u *unit) float64 { return r.size(u, node, r.requests[pod]) })
	for _, u := range candidates {
		if left.add(r.shares[u][node], -1); left.short() {
			left.add(r.shares[u][node], 1)
			victims = append(victims, u)
		}
	}
	if r.victims[node] == nil {
		r.victims[node] = map[*framework.PodInfo][]*unit{}
	}
	r.victims[node][r.shapes[pod]] = victims
	return victims
}

// Cost is that of the further victims which a pod would need on a node.
func (r *room) Cost(pod *framework.PodInfo, node string) (cost float64) {
	for _, u := range r.victimsFor(pod, node) {
		cost += u.cost
	}
	return cost
}

// Take counts those victims as gone, on every node that they are on.
func (r *room) Take(pod *framework.PodInfo, node string) (undo func()) {
	var victims []*unit
	for _, u := range r.victimsFor(pod, node) {
		for _, each := range append(slices.Clip(u.surplus), u) {
			if !r.evicted.Has(each) {
				r.evicted.Insert(each)
				victims = append(victims, each)
			}
		}
	}
	apply := func(times int64) {
		r.change[node].add(r.requests[pod], -times)
		delete(r.victims, node)
		for _, u := range victims {
			for other, share := range r.shares[u] {
				r.change[other].add(share, times)
				delete(r.victims, other)
			}
		}
	}
	apply(1)
	return func() {
		r.evicted.Delete(victims...)
		apply(-1)
	}
}

// reprieve splits units into those whose resources a plan can do without, and the others. Both are in the order in
// which it is best to spare them.
func (r *room) reprieve(units []*unit, plan place.Plan) (reprieved, victims []*unit) {
	wanted, left := map[string]amounts{}, map[string]amounts{}
	for _, at := range plan {
		if wanted[at.Node] == nil {
			wanted[at.Node] = amounts{}
		}
		for resource, amount := range r.requests[at.Pod] {
			wanted[at.Node][resource] += amount
		}
	}
	for node := range wanted {
		left[node], _ = r.left(node, wanted[node])
	}
	units = slices.Clone(units)
	sortForReprieve(units, func(u *unit) (sum float64) {
		for node := range r.shares[u] {
			sum += r.size(u, node, wanted[node])
		}
		return sum
	})
	charge := func(u *unit, times int64) (short bool) {
		for node, share := range r.shares[u] {
			left[node].add(share, -times)
			short = short || left[node].short()
		}
		return short
	}
	following := sets.New[*unit]()
	for _, u := range units {
		if short := charge(u, 1); !short && !following.Has(u) {
			reprieved = append(reprieved, u)
			continue
		}
		charge(u, -1)
		victims = append(victims, u)
		following.Insert(u.surplus...)
	}
	return reprieved, victims
}
