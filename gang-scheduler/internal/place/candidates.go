package place

import (
	"cmp"
	"context"
	"iter"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/plugins"
)

const (
	// scoreBudget is about how many scores one descent may take. A small gang has every node scored for every pod.
	scoreBudget = 100000
	minBatch    = 100
)

// candidates gives the nodes that would take a pod, with the best first. It filters and scores them a batch at a time,
// so a descent that succeeds never pays for the later ones.
func (s *search) candidates(ctx context.Context, c *plugins.Cycle, of *shape) iter.Seq[fwk.NodeInfo] {
	return func(yield func(fwk.NodeInfo) bool) {
		size, rest := s.batchSize(c, of), s.cheapestFirst(c, of)
		for first := true; len(rest) > 0 && !s.over(ctx); first = false {
			var batch, refused []fwk.NodeInfo
			batch, refused, rest = s.nextBatch(ctx, c, of, rest, size)
			s.spend(len(batch))
			if c.Rank(ctx, batch); first {
				s.remember(of, batch, rest, refused)
				of.ranked = true
			}
			for _, node := range batch {
				if !yield(node) {
					return
				}
			}
		}
	}
}

func (s *search) batchSize(c *plugins.Cycle, of *shape) int {
	switch most := s.plugins.NodesToScore(c.Pod.Pod, len(of.ranking)); {
	case s.rough:
		return 1
	case !of.plain:
		return min(most, max(minBatch, scoreBudget/len(s.Pods)))
	case of.ranked:
		// Only the nodes that have got a pod have new scores. They and the best of the others hold the best of all.
		return min(minBatch, of.used+1)
	default:
		return min(most, max(minBatch, scoreBudget/len(s.shapes)))
	}
}

// remember orders the nodes for the shape's next pod. Unless the next batch is sure to have the best node, the worse
// half of this one makes way for nodes that have not been scored.
func (s *search) remember(of *shape, batch, rest, refused []fwk.NodeInfo) {
	if !of.plain || of.ranked && len(batch) == minBatch {
		better := (len(batch) + 1) / 2
		of.ranking = slices.Concat(batch[:better], rest, batch[better:], refused)
		return
	}
	var used, unused []fwk.NodeInfo
	for i, node := range batch {
		if i == 0 || s.onNode[node.Node().Name] > 0 {
			used = append(used, node)
		} else {
			unused = append(unused, node)
		}
	}
	of.ranking, of.used = slices.Concat(used, unused, rest, refused), len(used)
}

// cheapestFirst is the shape's ranking, sorted by the guide's prices if there is a guide.
func (s *search) cheapestFirst(c *plugins.Cycle, of *shape) []fwk.NodeInfo {
	if s.guide == nil {
		return of.ranking
	}
	// The pods can have raised the price of no more nodes than there are pods.
	head := len(of.ranking)
	if s.rough && of.ranked {
		head = min(head, len(s.Pods))
	}
	type priced struct {
		node  fwk.NodeInfo
		cost  float64
		index int
	}
	var open []priced
	var full []fwk.NodeInfo
	for i, node := range of.ranking[:head] {
		if of.holds(node) == 0 {
			full = append(full, node)
			continue
		}
		open = append(open, priced{node, s.guide.Cost(c.Pod, node.Node().Name), i})
	}
	s.spend(len(open))
	slices.SortFunc(open, func(a, b priced) int { return cmp.Or(cmp.Compare(a.cost, b.cost), a.index-b.index) })
	nodes := make([]fwk.NodeInfo, 0, len(of.ranking))
	for _, p := range open {
		nodes = append(nodes, p.node)
	}
	return append(append(nodes, of.ranking[head:]...), full...)
}

// nextBatch filters nodes until it has enough, or until the next would cost more than those that it has.
func (s *search) nextBatch(
	ctx context.Context, c *plugins.Cycle, of *shape, nodes []fwk.NodeInfo, size int,
) (batch, refused, rest []fwk.NodeInfo) {
	for i, node := range nodes {
		if len(batch) == size || len(batch) > 0 && s.guide != nil &&
			s.guide.Cost(c.Pod, node.Node().Name) > s.guide.Cost(c.Pod, batch[0].Node().Name) {
			return batch, refused, nodes[i:]
		}
		if s.accepts(ctx, c, of, node) {
			batch = append(batch, node)
		} else {
			refused = append(refused, node)
		}
	}
	return batch, refused, nil
}

func (s *search) accepts(ctx context.Context, c *plugins.Cycle, of *shape, node fwk.NodeInfo) bool {
	name := node.Node().Name
	if most, limited := s.Most[name]; limited && s.onNode[name] >= most {
		return false
	}
	if of.holds(node) == 0 || s.exhausted[shapeOnNode{of, node}] {
		return false
	}
	s.spend(1)
	status := c.Filter(ctx, node)
	if status != nil {
		s.note(status)
	}
	return status == nil
}
