package traffic

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/cluster/robustness/internal/witness"
)

// These roles only change the scene. The history shows what they did, so their errors are dropped.

const (
	// queueLength is how many pods wait for a node.
	queueLength = 14
	// busyCPU is how much of the nodes' CPU, in thousandths, is in use before pods begin to end.
	busyCPU = 15_000
)

func (c *client) addPod(ctx context.Context) {
	if len(c.waitingPods()) < queueLength {
		_, _ = c.admin.CoreV1().Pods(witness.Namespace).Create(ctx, c.drawWaitingPod(), metav1.CreateOptions{})
	}
}

// endPod keeps the nodes nearly full. It also clears away finished pods, and some that wait.
func (c *client) endPod(ctx context.Context) {
	live := history.Where(c.view.Pods, (*history.Pod).Live)
	finished := history.Where(c.view.Pods, func(p *history.Pod) bool { return p.Finished })
	switch {
	case len(finished) > 2:
		c.deletePod(ctx, pick(c, finished), 0)
	case c.oneIn(8):
		c.deletePod(ctx, pick(c, c.waitingPods()), 0)
	case live == nil, history.UsageOf(live).CPU < busyCPU && !c.oneIn(8):
	case c.oneIn(3):
		pod := pick(c, live)
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"phase":"Succeeded"}}`, pod.UID)
		_, _ = c.admin.CoreV1().Pods(witness.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch,
			metav1.PatchOptions{}, "status")
	default:
		c.deletePod(ctx, pick(c, live), pick(c, []int64{0, 0, 0, witness.PodGrace - 1}))
	}
}

// removeTerminating does a kubelet's part in a graceful delete.
func (c *client) removeTerminating(ctx context.Context) {
	for _, pod := range history.Where(c.view.Pods, func(p *history.Pod) bool { return p.Terminating && c.oneIn(2) }) {
		c.deletePod(ctx, pod, 0)
	}
}

func (all *Traffic) deletePod(ctx context.Context, pod *history.Pod, grace int64) {
	if pod != nil {
		options := metav1.NewPreconditionDeleteOptions(pod.UID)
		options.GracePeriodSeconds = &grace
		_ = all.admin.CoreV1().Pods(witness.Namespace).Delete(ctx, pod.Name, *options)
	}
}

func (c *client) cancel(ctx context.Context) {
	if record := pick(c, c.pendingRecords()); record != nil && c.oneIn(2) {
		_ = c.records.Delete(ctx, record.Name, metav1.DeleteOptions{})
	}
}

// changeNode undoes the last change, or makes one. A node comes back once berth has seen it go.
func (c *client) changeNode(ctx context.Context) {
	for _, name := range nodes {
		switch node := c.view.Nodes[name]; {
		case node == nil && c.view.Hosts[name] == nil && c.oneIn(2):
			_, _ = c.admin.CoreV1().Nodes().Create(ctx, aNode(name), metav1.CreateOptions{})
			return
		case node != nil && node.Cordoned && c.oneIn(2):
			c.cordon(ctx, name, false)
			return
		}
	}
	if c.oneIn(2) {
		c.cordon(ctx, pick(c, nodes), true)
	} else {
		_ = c.admin.CoreV1().Nodes().Delete(ctx, pick(c, spotNodes), metav1.DeleteOptions{})
	}
}

func (all *Traffic) cordon(ctx context.Context, node string, cordoned bool) {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	_, _ = all.admin.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
}
