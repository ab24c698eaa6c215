package scheduler

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"berth.dev/berth/gang-scheduler/internal/queue"
	"berth.dev/berth/internal/client/podgroup"
)

const (
	// quietStart spares the pods of a gang that is still being made, or is about to be placed, a write each.
	quietStart = time.Second
	// answerTime is how long berth may be silent before the pods that wait for it say so.
	answerTime = 5 * time.Second
)

var absent = queue.Wait{Reason: corev1.PodReasonSchedulerError, Message: "berth does not answer, so no gang can start"}

// report has each pod say why it waits.
func (s *scheduler) report(standings []queue.Standing, now time.Time) {
	for _, standing := range standings {
		for _, m := range standing.Pods {
			if now.Sub(standing.Since) >= quietStart {
				s.tell(m.Pod, standing.Wait)
			}
		}
	}
	for c, sent := range s.unanswered {
		if now.Sub(sent) < answerTime || now.Sub(s.answered) < answerTime {
			continue
		}
		w := absent
		if len(c.Devices) > 0 {
			w.Message = "the gang's devices are not ready yet, or berth does not answer"
		}
		for _, at := range c.Plan {
			if pod := s.view.Pod(at.Pod.Pod.UID); pod != nil && pod.Spec.NodeName == "" {
				s.tell(pod.Pod, w)
			}
		}
	}
}

// reportAbsence is for a scheduler that has never been able to read berth's records.
func (s *scheduler) reportAbsence() {
	if time.Since(s.began) < answerTime {
		return
	}
	for _, id := range s.view.Unsettled() {
		for _, m := range s.view.Gang(id).Waiting {
			s.tell(m.Pod, absent)
		}
	}
}

// tell names the pod's version, so that it never lands on one that has been bound since.
func (s *scheduler) tell(pod *corev1.Pod, w queue.Wait) {
	said := conditionOf(pod, corev1.PodScheduled)
	if len(pod.Spec.SchedulingGates) > 0 || said.Reason == w.Reason && said.Message == w.Message {
		return
	}
	s.writer.put(subject{"condition", pod.UID}, func(ctx context.Context) error {
		err := s.setCondition(ctx, pod, pod.ResourceVersion, applyv1.PodCondition().WithType(corev1.PodScheduled).
			WithStatus(corev1.ConditionFalse).WithReason(w.Reason).WithMessage(w.Message))
		if err == nil && w.Reason != podgroup.ReasonCommitted {
			s.events.Event(pod, corev1.EventTypeWarning, "FailedScheduling", w.Message)
		}
		return err
	})
}

// conditionOf is empty if the pod has none of the type.
func conditionOf(pod *corev1.Pod, of corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == of {
			return c
		}
	}
	return corev1.PodCondition{}
}

// setCondition takes "" for any version of the pod.
func (c clients) setCondition(
	ctx context.Context, pod *corev1.Pod, version string, condition *applyv1.PodConditionApplyConfiguration,
) error {
	change := applyv1.Pod(pod.Name, pod.Namespace).WithUID(pod.UID).
		WithStatus(applyv1.PodStatus().WithConditions(condition.WithLastTransitionTime(metav1.Now())))
	if version != "" {
		change.WithResourceVersion(version)
	}
	patch, err := json.Marshal(change)
	if err != nil {
		return err
	}
	_, err = c.core.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch,
		metav1.PatchOptions{}, "status")
	return err
}
