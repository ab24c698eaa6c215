package place

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// Backtracking is paid for in calls of Filter, which are a few microseconds each.
const (
	// orderBudget is for one order of the pods in one domain, and searchBudget for the whole search.
	orderBudget  = 8000
	searchBudget = 40000
	// stepCost is for PreFilter and Reserve.
	stepCost = 10
)

type search struct {
	Request
	plugins *plugins.Plugins
	scene   cluster.Scene
	guide   Guide
	// rough is true for a guide whose prices change only on the node that is taken, and that wants no scores.
	rough  bool
	shapes []*shape
	peers  sets.Set[types.UID]
	// symmetric is true if pods of one shape can swap nodes in any plan.
	symmetric bool

	plan   Plan
	cost   float64
	onNode map[string]int
	// exhausted has the nodes on which no plan has a further pod of a shape, given the choices so far.
	exhausted map[shapeOnNode]bool
	found     Plan
	foundCost float64
	// budget is spent only once backtracking is true, so that a first descent is never cut short.
	budget, spare int
	backtracking  bool

	defect    string
	obstacles sets.Set[string]
}

type shapeOnNode struct {
	shape *shape
	node  fwk.NodeInfo
}

func newSearch(p *plugins.Plugins, scene cluster.Scene, r Request) *search {
	s := &search{
		Request: r, plugins: p, scene: scene, shapes: shapesOf(p, scene, r.Pods), peers: sets.New[types.UID](),
		symmetric: true, onNode: map[string]int{}, exhausted: map[shapeOnNode]bool{}, spare: searchBudget,
		obstacles: sets.New[string](),
	}
	for _, pod := range r.Pods {
		s.peers.Insert(pod.Pod.UID)
		s.symmetric = s.symmetric && SelfContained(pod.Pod)
	}
	return s
}

// within searches one domain.
func (s *search) within(ctx context.Context, nodes []fwk.NodeInfo) (Plan, float64) {
	for _, order := range s.orders(ctx, nodes) {
		for _, each := range s.shapes {
			each.ranking, each.ranked = nodes, false
		}
		granted := min(orderBudget, s.spare)
		if s.symmetric && len(s.shapes) == 1 && !sharesAClaim(order[0].Pod) {
			granted = 0 // Pods that are all alike fit as they come, or not at all.
		}
		s.found, s.budget, s.backtracking = nil, granted, false
		s.descend(ctx, order)
		s.spare -= granted - max(s.budget, 0)
		// With budget left it has tried everything, and only affinity, spread or volumes make the order matter.
		if s.found != nil || s.defect != "" || s.symmetric && s.budget > 0 {
			break
		}
	}
	return s.found, s.foundCost
}

func (s *search) over(ctx context.Context) bool {
	return s.found != nil || s.defect != "" || s.backtracking && s.budget <= 0 || ctx.Err() != nil
}

func (s *search) spend(amount int) {
	if s.backtracking {
		s.budget -= amount
	}
}

// descend places the rest of the pods. One that has no node until others are placed lets the next shape go first.
func (s *search) descend(ctx context.Context, rest []pod) {
	if len(rest) == 0 {
		s.found, s.foundCost = slices.Clone(s.plan), s.cost
		return
	}
	for i, next := range rest {
		if i > 0 && next.shape == rest[i-1].shape {
			continue
		}
		others := rest[1:]
		if i > 0 {
			others = slices.Concat(rest[:i], rest[i+1:])
		}
		if hadNode := s.try(ctx, next, others); hadNode || !next.shape.dependent || s.over(ctx) {
			break
		}
	}
	s.backtracking = true
}

// try puts a pod on each of its nodes in turn, and goes on with the others. It reports whether the pod had a node.
func (s *search) try(ctx context.Context, next pod, others []pod) (hadNode bool) {
	c := s.begin(ctx, next.PodInfo)
	if c == nil {
		return false
	}
	var tried []shapeOnNode
	for node := range s.candidates(ctx, c, next.shape) {
		hadNode = true
		if undo := s.take(ctx, c, node.Node().Name); undo != nil {
			s.descend(ctx, others)
			undo()
		}
		if s.over(ctx) {
			break
		}
		if s.symmetric {
			tried = append(tried, shapeOnNode{next.shape, node})
			s.exhausted[tried[len(tried)-1]] = true
		}
	}
	for _, each := range tried {
		delete(s.exhausted, each)
	}
	return hadNode
}

// begin gives nil if no node can take the pod.
func (s *search) begin(ctx context.Context, pod *framework.PodInfo) *plugins.Cycle {
	s.spend(stepCost)
	c, status := s.plugins.Begin(ctx, s.scene, pod, s.peers)
	switch {
	case status == nil:
	case status.Code() == fwk.Unschedulable || status.Plugin() == names.NodeAffinity:
		s.note(status)
	default:
		s.defect = fmt.Sprintf("pod %s: %s", pod.Pod.Name, status.Message())
	}
	return c
}

// note keeps what a user could not guess from the gang's requests and selectors.
func (s *search) note(status *fwk.Status) {
	const enough = 3
	if len(s.obstacles) < enough && !slices.Contains(byTheNodeAlone, status.Plugin()) {
		s.obstacles.Insert(status.Reasons()...)
	}
}

// take gives nil if a plugin objects.
func (s *search) take(ctx context.Context, c *plugins.Cycle, node string) (undo func()) {
	if status := c.Reserve(ctx, node); status != nil {
		s.note(status)
		return nil
	}
	at, cost, untake := cluster.Placement{Pod: c.Pod, Node: node}, s.cost, func() {}
	if s.guide != nil {
		s.cost += s.guide.Cost(c.Pod, node)
		untake = s.guide.Take(c.Pod, node)
	}
	s.scene.Add(at)
	s.plan = append(s.plan, at)
	s.onNode[node]++
	return func() {
		s.onNode[node]--
		s.plan, s.cost = s.plan[:len(s.plan)-1], cost
		s.scene.Remove(c.Pod.Pod.UID)
		untake()
		c.Unreserve(ctx)
	}
}
