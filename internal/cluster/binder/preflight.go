package binder

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// preflight has the cluster judge a dry run of each binding that would be made, and notes its denials.
func (b *Binder) preflight(ctx context.Context, items []*item) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for _, it := range items {
		if !it.verdict.InCluster || it.verdict.Result != api.ResultBound {
			continue
		}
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
	return group.Wait()
}
