package delivery

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
)

// conditionWithdrawn is put on a pod to move its resourceVersion.
// A change of status runs into fewer admission rules than any other.
const conditionWithdrawn corev1.PodConditionType = "berth.dev/BindingWithdrawn"

// withdraw marks the record. That change brings about the next task, which releases it.
func (t *task) withdraw(ctx context.Context, reason, message string) error {
	t.tracker.take(t.uid)
	return t.commit(ctx, func(tx *world.Tx) { record.Withdraw(tx, t.record, reason, message) })
}

// release needs the pod as it was read after the record was marked, and without a node.
// The patch applies only to that very version, so once it has applied no delivery has landed, and none can.
func (t *task) release(ctx context.Context, pod *core.Pod) error {
	why := t.record.Status
	// The version in the message makes every such patch a change.
	message := fmt.Sprintf("the binding to node %q was withdrawn at resourceVersion %s: %s", t.record.Spec.Host,
		pod.ResourceVersion, why.Message)
	condition := applyv1.PodCondition().WithType(conditionWithdrawn).WithStatus(corev1.ConditionTrue).
		WithReason(why.Reason).WithMessage(message).WithLastTransitionTime(metav1.Now())
	change := applyv1.Pod(pod.Name, pod.Namespace).WithResourceVersion(pod.ResourceVersion).
		WithStatus(applyv1.PodStatus().WithConditions(condition))
	patched, err := core.Patch(ctx, t.cluster.Client.CoreV1().Pods(pod.Namespace).Patch, pod.Name, change, "status")
	if err != nil {
		return fmt.Errorf("withdrawing the binding: %w", err)
	}
	if patched.ResourceVersion == pod.ResourceVersion {
		return errors.New("withdrawing the binding: the cluster's admission undid the patch of the pod's status")
	}
	return t.free(ctx, why.Reason, why.Message)
}

func (t *task) free(ctx context.Context, reason, message string) error {
	done, err := t.complete(ctx, func(tx *world.Tx) record.Step { return record.Release(tx, t.record, reason, message) })
	if done {
		deliveries.WithLabelValues(resultReleased).Inc()
	}
	return err
}
