package decide

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/retry"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// failPods carries out the refusals that fail a pod of the cluster.
// Where that is not done, the verdict no longer says so.
func (d *Decider) failPods(ctx context.Context, items []*item, dryRun bool) {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for _, it := range items {
		if dryRun || !it.verdict.InCluster || it.verdict.Failure == "" {
			continue
		}
		group.Go(func() error {
			if err := d.fail(ctx, it.Cluster.Pod, it.verdict.Failure); err != nil {
				warning.AddWarning(ctx, "", fmt.Sprintf("pod %q could not be failed: %q", it.Pod, err))
				it.verdict.Failure = ""
			}
			return nil
		})
	}
	_ = group.Wait() // Each error has become a warning.
}

// fail patches only a version of the pod that is known to have no node.
func (d *Decider) fail(ctx context.Context, pod *api.Pod, message string) error {
	unscheduled := applyv1.PodCondition().WithType(corev1.PodScheduled).WithStatus(corev1.ConditionFalse).
		WithReason("Conflict").WithMessage(message).WithLastTransitionTime(metav1.Now())
	status := applyv1.PodStatus().WithPhase(corev1.PodFailed).WithReason(api.ReasonHostAssignmentFailed).
		WithMessage(message).WithConditions(unscheduled)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		change := applyv1.Pod(pod.Name, pod.Namespace).WithResourceVersion(pod.ResourceVersion).WithStatus(status)
		_, conflict := core.Patch(ctx, d.Cluster.Client.CoreV1().Pods(pod.Namespace).Patch, pod.Name, change, "status")
		if !apierrors.IsConflict(conflict) {
			return conflict
		}
		now, err := d.Cluster.Pods.Live(ctx, pod.Namespace, pod.Name)
		if err != nil {
			return err
		}
		if now == nil || now.UID != pod.UID || now.Spec.Host != "" || now.DeletionTimestamp != nil ||
			world.Finished(&now.Pod) {
			return errors.New("it has been bound, or has ended, in the meantime")
		}
		pod = &now.Pod
		return conflict
	})
}
