package binder

import (
	"cmp"
	"context"
	"slices"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Screen says, for each question, why a binding of the pod would be refused. The caller must be allowed to bind it.
func (b *Binder) Screen(ctx context.Context, pod *core.Pod, questions []fit.Question) ([]fit.Screening, error) {
	if err := b.Ready(); err != nil {
		return nil, err
	}
	if err := b.MayBind(ctx, pod.Namespace, pod.Name); err != nil {
		return nil, err
	}
	described, err := b.Cluster.Describe(ctx, core.FromCache, pod)
	if err != nil {
		return nil, err
	}
	// kube-scheduler allocates devices only once it has chosen the node.
	described.Skipped = append(slices.Clip(described.Skipped), api.CauseDeviceNotAllocated)
	r := fit.Request{Namespace: pod.Namespace, Pod: pod.Name, Cluster: described}
	r.Preconditions.UID = &pod.UID
	return b.Ledger.Screen(ctx, r, questions)
}

// ExplainPod is as the ledger's, and also takes a pod of the cluster that the caller may get.
func (b *Binder) ExplainPod(ctx context.Context, namespace, name string) (*api.Explanation, error) {
	if err := b.Ready(); err != nil {
		return nil, &ledger.UnavailableError{Err: err}
	}
	it := &item{Request: fit.Request{Namespace: namespace, Pod: name}}
	if err := b.lookUp(ctx, core.FromCluster, it); err != nil {
		return nil, err
	}
	var hidden error
	if it.Cluster != nil {
		if hidden = b.May(ctx, podRight("get", "", namespace, name)); hidden != nil {
			it.Cluster = nil
		}
	}
	explanation, err := b.Ledger.Explain(ctx, it.Request, func(causes []world.Cause) []world.Cause {
		return b.naming(ctx, causes)
	})
	if explanation == nil {
		return nil, cmp.Or(err, hidden)
	}
	return explanation, nil
}
