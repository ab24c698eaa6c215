package plugins

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/devices"
)

// Cycle is one pod's way through the plugins, in one scene. It is good for as long as the scene is as it was at Begin.
type Cycle struct {
	Pod     *framework.PodInfo
	plugins *Plugins
	profile *profile
	scene   cluster.Scene
	peers   sets.Set[types.UID]
	state   fwk.CycleState
	// only has the nodes that PreFilter has left.
	only *fwk.PreFilterResult
	// node is set while the pod has a reservation.
	node string
}

// Begin runs PreFilter. The peers are the pods that are placed together. The status is nil unless no node will do.
func (p *Plugins) Begin(
	ctx context.Context, scene cluster.Scene, pod *framework.PodInfo, peers sets.Set[types.UID],
) (*Cycle, *fwk.Status) {
	c := &Cycle{
		Pod: pod, plugins: p, profile: p.profiles[pod.Pod.Spec.SchedulerName], scene: scene, peers: peers,
		state: framework.NewCycleState(),
	}
	c.enter()
	var status *fwk.Status
	if c.only, status, _ = c.profile.RunPreFilterPlugins(ctx, c.state, pod.Pod); !status.IsSuccess() {
		return nil, status
	}
	return c, nil
}

// enter shows the plugins the cycle's scene.
func (c *Cycle) enter() {
	view := c.plugins.View
	c.plugins.lister.layer = c.scene.Layer
	c.plugins.devices.Ask(devices.Scope{
		Pod: c.Pod.Pod.UID, Peers: c.peers,
		Holds: func(pod types.UID) bool { return view.Holds(c.scene, pod) },
		Keeps: func(pod types.UID) bool { return view.Keeps(c.scene, pod) },
	})
}

var (
	notNamed = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) didn't match Pod's node affinity/selector").
			WithPlugin(names.NodeAffinity)
	otherOS = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) didn't match Pod's spec.os").
		WithPlugin(names.NodeAffinity)
)

// Filter gives nil if the node would take the pod. It adds the one check that berth makes and kube-scheduler does not.
func (c *Cycle) Filter(ctx context.Context, node fwk.NodeInfo) *fwk.Status {
	if !c.only.AllNodes() && !c.only.NodeNames.Has(node.Node().Name) {
		return notNamed
	}
	if wanted := c.Pod.Pod.Spec.OS; wanted != nil {
		if os, ok := node.Node().Labels[corev1.LabelOSStable]; ok && os != string(wanted.Name) {
			return otherOS
		}
	}
	return c.profile.RunFilterPlugins(ctx, c.state, c.Pod.Pod, node)
}

// Rank sorts nodes that have passed Filter, with the best first. If a plugin fails they stay as they are, since any of
// them will do.
func (c *Cycle) Rank(ctx context.Context, nodes []fwk.NodeInfo) {
	if len(nodes) < 2 {
		return
	}
	c.enter()
	if !c.profile.RunPreScorePlugins(ctx, c.state, c.Pod.Pod, nodes).IsSuccess() {
		return
	}
	scores, status := c.profile.RunScorePlugins(ctx, c.state, c.Pod.Pod, nodes)
	if !status.IsSuccess() {
		return
	}
	order, unsorted := make([]int, len(nodes)), slices.Clone(nodes)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b].TotalScore, scores[a].TotalScore), a-b)
	})
	for i, from := range order {
		nodes[i] = unsorted[from]
	}
}

// Reserve chooses the pod's volumes and devices on a node that has passed Filter, in memory. They are its own until
// Unreserve.
func (c *Cycle) Reserve(ctx context.Context, node string) *fwk.Status {
	c.enter()
	c.node = node
	status := c.profile.RunReservePluginsReserve(ctx, c.state, c.Pod.Pod, node)
	if !status.IsSuccess() {
		c.Unreserve(ctx)
		return status
	}
	return nil
}

// Unreserve undoes Reserve.
func (c *Cycle) Unreserve(ctx context.Context) {
	c.profile.RunReservePluginsUnreserve(ctx, c.state, c.Pod.Pod, c.node)
	c.plugins.devices.Drop(c.Pod.Pod.UID)
}

// WriteDevices stores the chosen devices in the pod's claims, and waits until they are ready. Any goroutine may call
// it. Volumes are not written, because berth reserves them in the commit.
func (c *Cycle) WriteDevices(ctx context.Context) error {
	if c.profile.allocator == nil {
		return nil
	}
	return c.profile.allocator.PreBind(ctx, c.state, c.Pod.Pod, c.node).AsError()
}
