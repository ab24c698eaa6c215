package place

import (
	"cmp"
	"context"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// pod is one step of an order.
type pod struct {
	*framework.PodInfo
	shape *shape
}

// orders gives the different orders in which to try the pods, with the most promising first.
func (s *search) orders(ctx context.Context, nodes []fwk.NodeInfo) (orders [][]pod) {
	hardest := s.hardestFirst(ctx, nodes)
	// A pod that must be near others goes after them.
	independent := slices.Clone(hardest)
	slices.SortStableFunc(independent, func(a, b *shape) int { return compareBool(a.dependent, b.dependent) })
	largest := slices.Clone(hardest)
	slices.SortStableFunc(largest, func(a, b *shape) int { return cmp.Compare(b.size, a.size) })
	reversed := slices.Clone(independent)
	slices.Reverse(reversed)
	for _, shapes := range [][]*shape{independent, hardest, largest, reversed} {
		order := podsOf(shapes)
		if !slices.ContainsFunc(orders, func(known []pod) bool { return slices.Equal(known, order) }) {
			orders = append(orders, order)
		}
	}
	return orders
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func podsOf(shapes []*shape) (pods []pod) {
	for _, each := range shapes {
		for _, info := range each.pods {
			pods = append(pods, pod{info, each})
		}
	}
	return pods
}

// hardestFirst goes by how few places a shape has, and then by its size.
func (s *search) hardestFirst(ctx context.Context, nodes []fwk.NodeInfo) []*shape {
	shapes := slices.Clone(s.shapes)
	if len(shapes) == 1 {
		return shapes
	}
	for _, each := range shapes {
		s.measure(ctx, each, nodes)
	}
	slices.SortStableFunc(shapes, func(a, b *shape) int {
		return cmp.Or(cmp.Compare(a.slots, b.slots), cmp.Compare(b.size, a.size))
	})
	return shapes
}

// measure stops counting at as many places as the request has pods, since then the others cannot take them all.
func (s *search) measure(ctx context.Context, each *shape, nodes []fwk.NodeInfo) {
	each.slots, each.size = 0, 0
	c := s.begin(ctx, each.pods[0])
	for _, node := range nodes {
		if c == nil || each.slots == len(s.Pods) {
			return
		}
		holds := each.holds(node)
		if holds == 0 || c.Filter(ctx, node) != nil {
			continue
		}
		each.slots = min(each.slots+holds, len(s.Pods))
		for _, n := range each.needs {
			each.size = max(each.size, float64(n.amount)/float64(cluster.Free(s.plugins.View.Empty.Node(node.Node().Name),
				n.resource)))
		}
	}
}

// Easiest gives the pods of a request that are most likely to fit together, or nil if too few fit even alone.
func Easiest(ctx context.Context, p *plugins.Plugins, scene cluster.Scene, r Request, count int) []*framework.PodInfo {
	var pods []*framework.PodInfo
	s := newSearch(p, scene, r)
	if len(s.shapes) == 1 {
		return nil // No choice is easier than another.
	}
	for _, each := range slices.Backward(s.hardestFirst(ctx, scene.Nodes())) {
		if pods = append(pods, each.pods[:min(each.slots, len(each.pods))]...); len(pods) >= count {
			return pods[:count]
		}
	}
	return nil
}
