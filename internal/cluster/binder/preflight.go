package binder

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// preflight has the cluster judge a dry run of each binding and eviction that would be made, and notes its denials.
func (b *Binder) preflight(ctx context.Context, items []*item, victims []fit.Victim) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	var first *item
	for _, it := range items {
		if !it.verdict.InCluster || it.verdict.Result != api.ResultBound {
			continue
		}
		first = cmp.Or(first, it)
		group.Go(func() error {
			r := it.permitted()
			err := b.Cluster.Bind(ctx, &corev1.Binding{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: r.Namespace, Name: r.Pod, UID: r.Cluster.Pod.UID, Annotations: r.Annotations, Labels: r.Labels,
				},
				Target: corev1.ObjectReference{Kind: "Node", Name: r.Host},
			}, true)
			if err != nil && core.Classify(err) == core.Transient {
				return unreadable(err)
			}
			if err != nil {
				// If the pod has moved on meanwhile, the rules will find the better cause for that.
				it.Denial = err.Error()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || first == nil || first.Denial != "" {
		return err
	}
	var err error
	first.Denial, err = b.denialOfEvictions(ctx, victims)
	return err
}

// denialOfEvictions gives the first denial, so that no victim goes for a set that another victim would stop.
func (b *Binder) denialOfEvictions(ctx context.Context, victims []fit.Victim) (string, error) {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	denials := make([]string, len(victims))
	for i, v := range victims {
		if v.Cluster == nil || world.Finished(v.Cluster.Pod) || v.Cluster.Pod.DeletionTimestamp != nil {
			continue
		}
		group.Go(func() error {
			switch err := b.Cluster.Delete(ctx, v.Cluster.Pod, metav1.DryRunAll); {
			case err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err): // It has gone by itself.
			case core.Classify(err) == core.Transient:
				return unreadable(err)
			default:
				denials[i] = fmt.Sprintf("evicting victims[%d]: %v", i, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(denials...), err
}
