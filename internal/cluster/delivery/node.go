package delivery

import (
	"context"
	"fmt"
	"time"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/fit/host"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// freshFor is how long after the commit the cache of nodes is evidence enough for a first attempt.
const freshFor = 10 * time.Second

// nodeStillSuits withdraws the record, and returns false, if its node has gone or turned against the pod.
func (t *task) nodeStillSuits(ctx context.Context, pod *core.Pod, from core.Freshness) (bool, error) {
	node, err := t.cluster.Nodes.Get(ctx, from, "", t.record.Spec.Host)
	if err != nil {
		return false, err
	}
	change := fmt.Sprintf("node %q is gone", t.record.Spec.Host)
	if uid := t.record.Status.ClusterPod.NodeUID; node != nil && (uid == "" || uid == node.Status.NodeUID) {
		change = world.Summary(pod.Describe().Heeded(host.TaintCauses(&pod.Pod, node, constraint.ByBinding)))
	}
	switch {
	case change == "":
		return true, nil
	case from == core.FromCache:
		return t.nodeStillSuits(ctx, pod, core.FromCluster)
	}
	return false, t.withdraw(ctx, api.ReasonHostChanged, change)
}

// beginAttempt is nodeStillSuits for the moment before a binding is sent. One that is repeated, late or
// has waited reads the node.
func (t *task) beginAttempt(ctx context.Context, pod *core.Pod) (bool, error) {
	status := t.record.Status.ClusterPod
	waited := status.Barrier != "" || len(status.Victims)+len(status.Reservations) > 0
	late := t.attempted || waited || time.Since(t.record.CreationTimestamp.Time) > freshFor
	t.attempted = true
	t.tracker.edit(t.uid, func(e *entry) { e.attempted = true })
	if !late {
		return true, nil
	}
	return t.nodeStillSuits(ctx, pod, core.FromCluster)
}
