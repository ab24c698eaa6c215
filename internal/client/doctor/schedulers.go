package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// schedulers completes the finding of a guard that works, by naming the schedulers that do not try again after a
// refusal. A caller who may not read pods and events gets it as it is.
func (d *Doctor) schedulers(ctx context.Context, summary string, guarded []corev1.Namespace) (Finding, error) {
	stranded, err := d.stranded(ctx)
	if stranded != nil {
		return problem(summary+", but a scheduler has given up on pods that it refused",
			"Delete those pods, so that their owners make them anew. Upgrade the scheduler, or label its namespaces "+
				"berth.dev/guard=audit.", stranded...), nil
	}
	var pods *corev1.PodList
	if err == nil {
		pods, err = d.core.CoreV1().Pods(metav1.NamespaceAll).List(ctx,
			metav1.ListOptions{FieldSelector: "spec.schedulerName=yunikorn", Limit: 500})
	}
	switch {
	case apierrors.IsForbidden(err):
	case err != nil:
		return Finding{}, err
	case slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return slices.ContainsFunc(guarded, func(ns corev1.Namespace) bool { return ns.Name == pod.Namespace })
	}):
		summary += "; YuniKorn is in use, and up to 1.9 it never retries a pod whose binding is refused"
	}
	return ok("%s", summary), nil
}

// stranded lists the pods that were last refused a while ago, and of which their scheduler has said nothing. One that
// tries again either binds the pod or gives it the condition PodScheduled.
func (d *Doctor) stranded(ctx context.Context) (stranded []string, err error) {
	events, err := d.core.CoreV1().Events(metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{FieldSelector: "reason=BindingRefused,involvedObject.apiVersion=v1"})
	if err != nil || len(events.Items) == 0 {
		return nil, err
	}
	refusedAt := map[types.UID]time.Time{}
	for i := range events.Items {
		// A refused Binding has the same reason, and is no scheduler's to try again.
		if e := &events.Items[i]; strings.HasPrefix(e.Message, "berth refused ") &&
			e.LastTimestamp.After(refusedAt[e.InvolvedObject.UID]) {
			refusedAt[e.InvolvedObject.UID] = e.LastTimestamp.Time
		}
	}
	pods, err := d.core.CoreV1().Pods(metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{FieldSelector: "spec.nodeName=,status.phase=Pending"})
	if err != nil {
		return nil, err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		at, refused := refusedAt[pod.UID]
		answered := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled
		})
		if refused && !answered && time.Since(at) > d.stuckAfter {
			stranded = append(stranded, fmt.Sprintf("%s/%s, of scheduler %q", pod.Namespace, pod.Name, pod.Spec.SchedulerName))
		}
	}
	return stranded, nil
}
