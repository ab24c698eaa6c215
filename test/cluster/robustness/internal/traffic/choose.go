package traffic

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/test/cluster/robustness/internal/history"
)

// pick gives the zero value if there is nothing to pick.
func pick[T any](c *client, from []T) (picked T) {
	if len(from) > 0 {
		picked = from[c.random.IntN(len(from))]
	}
	return picked
}

func (c *client) oneIn(n int) bool { return c.random.IntN(n) == 0 }

func (c *client) waitingPods() []*history.Pod {
	return history.Where(c.view.Pods, func(p *history.Pod) bool { return p.Node == "" && !p.Finished })
}

func (c *client) pendingRecords() []*history.Record {
	return history.Where(c.view.Records, func(r *history.Record) bool { return r.Delivery == history.Pending })
}

// choosePods gives up to n different pods. Most are waiting, and now and then one has long been bound or deleted.
func (c *client) choosePods(n int) []*history.Pod {
	pods := c.waitingPods()
	if !c.oneIn(4) {
		pods = slices.DeleteFunc(pods, func(p *history.Pod) bool {
			record := c.view.RecordOf(p.UID)
			claim := c.view.Claims[p.DeviceClaim]
			return record != nil && record.Undelivered() || p.DeviceClaim != "" && (claim == nil || claim.Pod != p.UID)
		})
	}
	c.random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	pods = pods[:min(n, len(pods))]
	old := pick(c, c.earlier)
	c.earlier = append(c.earlier[max(0, len(c.earlier)-20):], pods...)
	if old != nil && len(pods) > 0 && c.oneIn(8) &&
		!slices.ContainsFunc(pods, func(p *history.Pod) bool { return p.Name == old.Name }) {
		pods[0] = old
	}
	return pods
}

// chooseNode mostly gives a node that seems to suit the pod, so that clients meet on the last of its room.
func (c *client) chooseNode(pod *history.Pod) string {
	suitable := slices.DeleteFunc(slices.Clone(nodes), func(name string) bool { return !c.seemsToSuit(pod, name) })
	if len(suitable) == 0 || c.oneIn(4) {
		return pick(c, nodes)
	}
	return pick(c, suitable)
}

// seemsToSuit is a rough guess, and leaves anti-affinity to berth.
func (c *client) seemsToSuit(pod *history.Pod, name string) bool {
	node, there := c.view.Nodes[name], c.view.LiveOn(name)
	volumes, ports := sets.New(pod.Volumes...), sets.New[int32]()
	for _, other := range there {
		volumes.Insert(other.Volumes...)
		ports.Insert(other.Ports...)
	}
	return node != nil && !node.Cordoned && history.UsageOf(there).CPU+pod.CPU <= node.CPU &&
		volumes.Len() <= attachLimit && !ports.HasAny(pod.Ports...)
}

func (c *client) place(pods []*history.Pod) (placements []history.Placement) {
	for _, pod := range pods {
		placements = append(placements, history.Placement{Name: pod.Name, UID: pod.UID, Node: c.chooseNode(pod)})
	}
	return placements
}

// chooseVictims gives some pods on the nodes of a request, and mostly those that its pods outrank.
func (c *client) chooseVictims(pods []*history.Pod, placements []history.Placement) []*history.Pod {
	careless := c.oneIn(6)
	return history.Where(c.view.Pods, func(victim *history.Pod) bool {
		inTheWay := slices.ContainsFunc(placements, func(p history.Placement) bool { return p.Node == victim.Node })
		outranked := !slices.ContainsFunc(pods, func(p *history.Pod) bool { return p.Priority <= victim.Priority })
		own := slices.ContainsFunc(pods, func(p *history.Pod) bool { return p.Name == victim.Name })
		return victim.Live() && inTheWay && !own && (outranked || careless) && !c.oneIn(3)
	})
}

func (c *client) chooseDoor() *Door {
	return pick(c, slices.DeleteFunc(slices.Clone(c.doors), func(d *Door) bool { return d.Closed.Load() }))
}
