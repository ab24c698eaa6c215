// Package place finds nodes for all the pods of a gang. kube-scheduler's plugins judge each pod on each node. This
// package adds what they lack for a gang: the order of the pods, going back on a choice, and one topology domain for
// all.
//
// The search is depth first. Its first descent is what kube-scheduler would do, with the hardest pods first. If that
// fails it backtracks for a bounded time, and then tries other orders. It leaves the view as it found it.
package place

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// Request is some pods to place together.
type Request struct {
	Pods []*framework.PodInfo
	// Topology has the labels in which their nodes must agree, with each other and with the nodes in Beside.
	Topology []string
	Beside   []string
	// Most limits the pods on a node, where berth knows of something that the view does not.
	Most map[string]int
}

// Plan has a node for each pod, in an order in which the plugins accept them.
type Plan []cluster.Placement

// For is the plan with its pods as they are now, or nil if those are not the same pods.
func (p Plan) For(pods []*framework.PodInfo) (current Plan) {
	byUID := map[types.UID]*framework.PodInfo{}
	for _, pod := range pods {
		byUID[pod.Pod.UID] = pod
	}
	for _, at := range p {
		if at.Pod = byUID[at.Pod.Pod.UID]; at.Pod == nil || len(p) != len(pods) {
			return nil
		}
		current = append(current, at)
	}
	return current
}

// Result is the outcome of a search.
type Result struct {
	// Plan is nil if none was found.
	Plan Plan
	// Defect says what is wrong with a pod, if no node could take it for that.
	Defect string
	// Obstacles has what the plugins said of nodes that the pods may use and that have their resources.
	Obstacles []string
}

// Guide puts a price on each node. A search takes the cheapest, and lets the scores decide only between equals.
type Guide interface {
	Cost(pod *framework.PodInfo, node string) float64
	// Take tells the guide of a choice.
	Take(pod *framework.PodInfo, node string) (undo func())
}

// Find searches by the scores alone if guide is nil. Of the domains that the pods fit it then takes the fullest, and
// otherwise the cheapest.
func Find(ctx context.Context, p *plugins.Plugins, scene cluster.Scene, r Request, guide Guide) Result {
	s := newSearch(p, scene, r)
	s.guide = guide
	return s.find(ctx)
}

func (s *search) find(ctx context.Context) Result {
	var best Plan
	var cheapest float64
	for _, nodes := range s.domainsWithRoom() {
		plan, cost := s.within(ctx, nodes)
		if plan != nil && (best == nil || cost < cheapest) {
			best, cheapest = plan, cost
		}
		if best != nil && cheapest == 0 || s.defect != "" {
			break
		}
	}
	return Result{Plan: best, Defect: s.defect, Obstacles: sets.List(s.obstacles)}
}

// domainsWithRoom has the fullest first.
func (s *search) domainsWithRoom() [][]fwk.NodeInfo {
	domains := slices.DeleteFunc(Domains(s.scene.Layer, s.Request), func(nodes []fwk.NodeInfo) bool {
		return !s.mightHold(nodes, nil)
	})
	if len(domains) > 1 {
		room := map[fwk.NodeInfo]int{}
		for _, nodes := range domains {
			for _, node := range nodes {
				room[nodes[0]] += s.shapes[0].holds(node)
			}
		}
		slices.SortStableFunc(domains, func(a, b []fwk.NodeInfo) int { return cmp.Compare(room[a[0]], room[b[0]]) })
	}
	return domains
}

// Domains groups the nodes that a request may use by its topology.
func Domains(layer *cluster.Layer, r Request) [][]fwk.NodeInfo {
	if len(r.Topology) == 0 {
		return [][]fwk.NodeInfo{layer.Nodes()}
	}
	domains := map[string][]fwk.NodeInfo{}
	for _, node := range layer.Nodes() {
		if domain, ok := domainOf(node, r.Topology); ok {
			domains[domain] = append(domains[domain], node)
		}
	}
	for _, name := range r.Beside {
		if domain, ok := domainOf(layer.Node(name), r.Topology); ok {
			return [][]fwk.NodeInfo{domains[domain]}
		}
	}
	var sorted [][]fwk.NodeInfo
	for _, domain := range slices.Sorted(maps.Keys(domains)) {
		sorted = append(sorted, domains[domain])
	}
	return sorted
}

func domainOf(node fwk.NodeInfo, keys []string) (string, bool) {
	if node == nil {
		return "", false
	}
	values := make([]string, len(keys))
	for i, key := range keys {
		var ok bool
		if values[i], ok = node.Node().Labels[key]; !ok {
			return "", false
		}
	}
	return strings.Join(values, "/"), true
}

// Reserve has the plugins judge a plan, and choose its volumes and devices. Those stay chosen until Unreserve is called
// on each cycle. The cycles are in the plan's order, and nil if a plugin objects.
func Reserve(ctx context.Context, p *plugins.Plugins, scene cluster.Scene, plan Plan) []*plugins.Cycle {
	peers := sets.New[types.UID]()
	for _, at := range plan {
		peers.Insert(at.Pod.Pod.UID)
	}
	defer func() {
		for uid := range peers {
			scene.Remove(uid)
		}
	}()
	cycles := make([]*plugins.Cycle, 0, len(plan))
	for _, at := range plan {
		c, status := p.Begin(ctx, scene, at.Pod, peers)
		node := scene.Node(at.Node)
		if status != nil || node == nil || c.Filter(ctx, node) != nil || c.Reserve(ctx, at.Node) != nil {
			Unreserve(ctx, cycles)
			return nil
		}
		scene.Add(at)
		cycles = append(cycles, c)
	}
	return cycles
}

// Unreserve undoes Reserve.
func Unreserve(ctx context.Context, cycles []*plugins.Cycle) {
	for _, c := range slices.Backward(cycles) {
		c.Unreserve(ctx)
	}
}

// Valid reports whether the plugins accept a plan.
func Valid(ctx context.Context, p *plugins.Plugins, scene cluster.Scene, plan Plan) bool {
	cycles := Reserve(ctx, p, scene, plan)
	Unreserve(ctx, cycles)
	return cycles != nil
}
