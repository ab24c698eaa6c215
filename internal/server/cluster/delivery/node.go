package delivery

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// freshFor is how long after the commit the cache of nodes is evidence enough for a first attempt.
const freshFor = 10 * time.Second

// nodeStillSuits withdraws the record, and returns false, if its node has gone or would now turn the pod away.
// It does so only on what it has read from the cluster.
func (t *task) nodeStillSuits(ctx context.Context, pod *core.Pod, from core.Freshness) (bool, error) {
	change, err := t.nodeChange(ctx, pod, from, false)
	if err == nil && change != "" {
		change, err = t.confirmChange(ctx, pod)
	}
	if err != nil || change == "" {
		return err == nil, err
	}
	return false, t.withdraw(ctx, api.ReasonHostChanged, change)
}

func (t *task) confirmChange(ctx context.Context, pod *core.Pod) (string, error) {
	pod, err := t.cluster.WithUnknownParts(ctx, pod)
	if err != nil {
		return "", err
	}
	return t.nodeChange(ctx, pod, core.FromCluster, true)
}

// nodeChange says what now stands against the binding. With readPods, the pods that have left the node do not count,
// even if berth has not heard of that yet.
func (t *task) nodeChange(ctx context.Context, pod *core.Pod, from core.Freshness, readPods bool) (string, error) {
	node, err := t.cluster.Nodes.Get(ctx, from, "", t.record.Spec.Host)
	if err != nil {
		return "", err
	}
	if uid := t.record.Status.ClusterPod.NodeUID; node == nil || uid != "" && uid != node.Status.NodeUID {
		return fmt.Sprintf("node %q is gone", t.record.Spec.Host), nil
	}
	described := pod.Describe()
	causes := described.Unskipped(host.TaintCauses(&pod.Pod, node, constraint.ByBinding))
	if causes != nil || !t.late() {
		return world.Summary(causes), nil
	}
	var departed []types.UID
	if readPods {
		if departed, err = t.mirror.Departed(ctx, node.Name); err != nil {
			return "", err
		}
	}
	causes, err = decide(ctx, t.Controller, func(tx *world.Tx) []world.Cause {
		return fit.KubeletCauses(tx, t.record, described, node, departed)
	})
	return world.Summary(causes), err
}

// late reports whether the binding is repeated or has waited, so that the commit no longer vouches for its node.
func (t *task) late() bool {
	return t.attempted || record.Delayed(t.record) || t.age() > freshFor
}

// beginAttempt is nodeStillSuits for the moment before a binding is sent. One that is late reads the node.
func (t *task) beginAttempt(ctx context.Context, pod *core.Pod) (bool, error) {
	late := t.late()
	t.attempted = true
	t.tracker.edit(t.uid, func(e *entry) { e.attempted = true })
	if !late {
		return true, nil
	}
	return t.nodeStillSuits(ctx, pod, core.FromCluster)
}
