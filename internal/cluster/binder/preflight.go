package binder

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/cluster/delivery"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// preflight has the cluster judge a dry run of each binding and eviction that would be made, and notes its denials.
func (b *Binder) preflight(ctx context.Context, items []*item, victims []fit.Victim) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	try := func(denial *string, dryRun func() error) {
		group.Go(func() error {
			err := dryRun()
			if err != nil && core.Classify(err) == core.Transient {
				return unreadable(err)
			}
			if err != nil {
				*denial = err.Error()
			}
			return nil
		})
	}
	binds := false
	for _, it := range items {
		if it.verdict.InCluster && it.verdict.Result == api.ResultBound {
			binds = true
			// If the pod has moved on meanwhile, the rules will find the better cause for that.
			try(&it.Denial, func() error { return b.tryBinding(ctx, it.permitted()) })
		}
	}
	for i := range victims {
		if v := &victims[i]; binds && v.Cluster != nil && !world.Finished(v.Cluster.Pod) &&
			v.Cluster.Pod.DeletionTimestamp == nil {
			try(&v.Denial, func() error { return b.tryEviction(ctx, v.Cluster.Pod) })
		}
	}
	return group.Wait()
}

func (b *Binder) tryBinding(ctx context.Context, r fit.Request) error {
	return b.Cluster.Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Namespace, Name: r.Pod, UID: r.Cluster.Pod.UID, Annotations: r.Annotations, Labels: r.Labels,
		},
		Target: corev1.ObjectReference{Kind: "Node", Name: r.Host},
	}, true)
}

func (b *Binder) tryEviction(ctx context.Context, pod *api.Pod) error {
	err := b.Cluster.Delete(ctx, pod, metav1.DryRunAll)
	if err == nil {
		err = b.Cluster.MarkDisrupted(ctx, pod, corev1.PodReasonPreemptionByScheduler, delivery.PreemptedMessage,
			metav1.DryRunAll)
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil // It has gone by itself.
	}
	return err
}
