package scheduler

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/queue"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	preemptedMessage = "Preempted by a gang of higher priority"
	// evictedMessage is that of the condition DisruptionTarget on a pod that the scheduler evicts itself.
	evictedMessage = "berth-gang: preempted by a gang of higher priority that needs its devices"
)

// evict is for victims that cannot be part of a commit. It asks about all, marks all, and only then deletes any. If it
// stops among the deletions, finishEvictions goes on from the marks, so no gang is left partly evicted.
func (s *sender) evict(ctx context.Context, pods []*cluster.Pod) error {
	for _, step := range []func(*corev1.Pod) error{
		func(pod *corev1.Pod) error { return s.delete(ctx, pod, metav1.DryRunAll) },
		func(pod *corev1.Pod) error {
			return s.setCondition(ctx, pod, "", applyv1.PodCondition().WithType(corev1.DisruptionTarget).
				WithStatus(corev1.ConditionTrue).WithReason(corev1.PodReasonPreemptionByScheduler).WithMessage(evictedMessage))
		},
		func(pod *corev1.Pod) error { return s.delete(ctx, pod) },
	} {
		var calls errgroup.Group
		calls.SetLimit(writesAtOnce)
		for _, pod := range pods {
			calls.Go(func() error { return evictionError(pod, step(pod.Pod)) })
		}
		if err := calls.Wait(); err != nil {
			return err
		}
	}
	victims.Add(float64(len(pods)))
	for _, pod := range pods {
		s.events.Event(pod.Pod, corev1.EventTypeNormal, api.ReasonPreempted, preemptedMessage)
	}
	return nil
}

// evictionError is nil if the pod has gone already, or another has its name. The gang's owners read it, so only the
// log says which pod.
func evictionError(pod *cluster.Pod, err error) error {
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	klog.ErrorS(err, "Cannot evict a pod for its devices", "pod", klog.KObj(pod.Pod))
	if isDenial(err) {
		return &queue.DeniedError{Victim: pod.UID}
	}
	return errors.New("evicting a pod for its devices has failed")
}

func (c clients) delete(ctx context.Context, pod *corev1.Pod, dryRun ...string) error {
	return c.core.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name,
		metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun})
}

// finishEvictions deletes the marked pods of a gang that has already lost one of its minimum.
func (s *scheduler) finishEvictions(gangs []podgroup.ID) {
	for _, id := range gangs {
		for _, m := range halfEvicted(s.view.Gang(id), s.watches) {
			s.writer.put(subject{"eviction", m.UID}, func(ctx context.Context) error { return s.delete(ctx, m.Pod) })
		}
	}
}

// halfEvicted gives the running pods of a gang that is below its minimum, if they are all marked.
func halfEvicted(g *podgroup.Gang, objects podgroup.Objects) []*podgroup.Member {
	var marked []*podgroup.Member
	for _, m := range g.Placed {
		if c := conditionOf(m.Pod, corev1.DisruptionTarget); c.Status == corev1.ConditionTrue && c.Message == evictedMessage {
			marked = append(marked, m)
		}
	}
	if len(marked) == 0 || len(marked) < len(g.Placed) {
		return nil
	}
	if terms, err := g.Terms(objects); err != nil || terms.Need == 0 {
		return nil
	}
	return marked
}
