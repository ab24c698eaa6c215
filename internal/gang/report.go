package gang

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/work"
)

// The reasons of PodScheduled=False, besides Unschedulable and SchedulerError. Autoscalers act on Unschedulable alone.
const (
	reasonCommitted  = "GangCommitted"
	reasonIncomplete = "GangIncomplete"
	reasonInvalid    = "GangInvalid"
	reasonQueued     = "GangQueued"
	reasonRefused    = "GangRefused"
)

// wait is why a gang is not placed.
type wait struct {
	reason, message string
	// failed is true if berth was asked, so that the next attempt should not follow at once.
	failed bool
	// keepsRoom is for a failure that passes, as when berth has not yet seen a pod go. Later gangs must not gain by it.
	keepsRoom bool
}

// committedWait replaces Unschedulable, for which an autoscaler would add nodes that the gang no longer needs.
var committedWait = &wait{
	reason: reasonCommitted, message: "the gang has its nodes, and waits for its victims to go or for its volumes",
}

const (
	// quietStart spares the pods of a gang that is still being made, or is about to be placed, a write each.
	quietStart    = time.Second
	reportWorkers = 8
)

// reporter writes on pods why they wait, apart from the scheduling itself.
type reporter struct {
	client kubernetes.Interface
	events record.EventRecorder
	queue  workqueue.TypedRateLimitingInterface[types.UID]

	mu  sync.Mutex
	due map[types.UID]note
}

type note struct {
	pod *corev1.Pod
	*wait
}

func (r *reporter) report(members []*member, w *wait, since time.Time) {
	if len(members) == 0 || time.Since(since) < quietStart {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range members {
		said := func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == w.reason && c.Message == w.message
		}
		if len(m.Spec.SchedulingGates) == 0 && !slices.ContainsFunc(m.Status.Conditions, said) {
			r.due[m.UID] = note{m.Pod, w}
			r.queue.Add(m.UID)
		}
	}
}

func (r *reporter) run(ctx context.Context) {
	work.Loop[types.UID]{Queue: r.queue, Look: r.write}.Run(ctx, reportWorkers)
}

// write names the pod's version, so that it never lands on one that has been bound since.
// The next pass repeats it if need be.
func (r *reporter) write(ctx context.Context, uid types.UID) error {
	r.mu.Lock()
	n, ok := r.due[uid]
	delete(r.due, uid)
	r.mu.Unlock()
	if !ok {
		return nil
	}
	condition := applyv1.PodCondition().WithType(corev1.PodScheduled).WithStatus(corev1.ConditionFalse).
		WithReason(n.reason).WithMessage(n.message).WithLastTransitionTime(metav1.Now())
	patch, err := json.Marshal(applyv1.Pod(n.pod.Name, n.pod.Namespace).WithResourceVersion(n.pod.ResourceVersion).
		WithStatus(applyv1.PodStatus().WithConditions(condition)))
	if err == nil {
		_, err = r.client.CoreV1().Pods(n.pod.Namespace).Patch(ctx, n.pod.Name, types.StrategicMergePatchType, patch,
			metav1.PatchOptions{}, "status")
	}
	if err == nil && n.wait != committedWait {
		r.events.Event(n.pod, corev1.EventTypeWarning, "FailedScheduling", n.message)
	}
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		klog.ErrorS(err, "Cannot say why a pod waits", "pod", klog.KObj(n.pod))
	}
	return nil
}
