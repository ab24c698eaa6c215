package decide

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/delivery"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// preflight has the cluster judge a dry run of each binding and eviction that would be made, and notes its denials.
func (d *Decider) preflight(ctx context.Context, items []*item, victims []fit.Victim) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	try := func(failure *error, dryRun func() error) {
		group.Go(func() error {
			if *failure = dryRun(); *failure != nil && core.Classify(*failure) == core.Transient {
				return unreadable(*failure)
			}
			return nil
		})
	}
	binding := slices.DeleteFunc(slices.Clone(items), func(it *item) bool {
		return !it.verdict.InCluster || it.verdict.Result != api.ResultBound
	})
	ofBindings, ofEvictions := make([]error, len(binding)), make([]error, len(victims))
	for i, it := range binding {
		// If the pod has moved on meanwhile, the rules will find the better cause for that.
		try(&ofBindings[i], func() error { return d.tryBinding(ctx, it.permitted()) })
	}
	for i, v := range victims {
		if len(binding) > 0 && v.Cluster != nil && !world.Finished(v.Cluster.Pod) && v.Cluster.Pod.DeletionTimestamp == nil {
			try(&ofEvictions[i], func() error { return d.tryEviction(ctx, v.Cluster.Pod) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, err := range ofEvictions {
		switch v := &victims[i]; {
		case err == nil:
		case core.Classify(err) == core.Permanent:
			v.Denial = err.Error()
		// A scheduler that took any other error for the victim's protection would evict a worse one.
		case v.Namespace != binding[0].Namespace:
			binding[0].Denial = fmt.Sprintf("it fails a dry run of evicting victims[%d]: %s", i, apierrors.ReasonForError(err))
		default:
			binding[0].Denial = fmt.Sprintf("it fails a dry run of evicting pod %s/%s: %v", v.Namespace, v.Name, err)
		}
	}
	for i, err := range ofBindings {
		if err != nil {
			binding[i].Denial = err.Error()
		}
	}
	return nil
}

func (d *Decider) tryBinding(ctx context.Context, r fit.Request) error {
	return d.Cluster.Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Namespace, Name: r.Pod, UID: r.Cluster.Pod.UID, Annotations: r.Annotations, Labels: r.Labels,
		},
		Target: corev1.ObjectReference{Kind: "Node", Name: r.Host},
	}, true)
}

func (d *Decider) tryEviction(ctx context.Context, pod *api.Pod) error {
	err := d.Cluster.Delete(ctx, pod, metav1.DryRunAll)
	if err == nil {
		err = d.Cluster.MarkDisrupted(ctx, pod, corev1.PodReasonPreemptionByScheduler, delivery.PreemptedMessage,
			metav1.DryRunAll)
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil // It has gone by itself.
	}
	return err
}
