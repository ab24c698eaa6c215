package place

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// Later finds where pods would go once those that end by themselves have ended. It takes the nodes that lack the least
// now, and of equals those of the previous plan. Nothing enters room that is kept, so from one plan to the next what
// the pods lack can only shrink.
func Later(ctx context.Context, p *plugins.Plugins, r Request, previous Plan) Result {
	s := newSearch(p, cluster.Scene{Layer: p.View.Lasting, Later: true}, r)
	guide := &shortfall{
		open: p.View.Open, previous: sets.New[string](), needs: map[*framework.PodInfo][]need{},
		taken: map[nodeResource]int64{},
	}
	for _, at := range previous {
		guide.previous.Insert(at.Node)
	}
	for _, pod := range podsOf(s.shapes) {
		guide.needs[pod.PodInfo] = pod.shape.needs
	}
	s.guide, s.rough = guide, true
	return s.find(ctx)
}

// shortfall prices a node by the share of a pod's requests that is not free there now.
type shortfall struct {
	open     *cluster.Layer
	previous sets.Set[string]
	needs    map[*framework.PodInfo][]need
	taken    map[nodeResource]int64
}

type nodeResource struct {
	node     string
	resource corev1.ResourceName
}

// The prices that break ties. Fewer pods are likely to hold fewer devices and ports.
const (
	movingCost = 1e-6
	podCost    = 1e-9
)

func (s *shortfall) Cost(pod *framework.PodInfo, name string) (cost float64) {
	node := s.open.Node(name)
	for _, n := range s.needs[pod] {
		free := cluster.Free(node, n.resource) - s.taken[nodeResource{name, n.resource}]
		cost += float64(n.amount-min(max(free, 0), n.amount)) / float64(n.amount)
	}
	if !s.previous.Has(name) {
		cost += movingCost + podCost*float64(len(node.GetPods()))
	}
	return cost
}

func (s *shortfall) Take(pod *framework.PodInfo, node string) (undo func()) {
	add := func(times int64) {
		for _, n := range s.needs[pod] {
			s.taken[nodeResource{node, n.resource}] += times * n.amount
		}
	}
	add(1)
	return func() { add(-1) }
}
