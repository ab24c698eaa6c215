package scheduler

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/gang-scheduler/internal/queue"
	"berth.dev/berth/internal/client/podgroup"
)

// keepPodGroups keeps the status of Kubernetes' PodGroups as kube-scheduler would.
func (s *scheduler) keepPodGroups(changed []podgroup.ID, standings []queue.Standing, now time.Time) {
	for _, standing := range standings {
		if standing.Terms.Need == 0 || now.Sub(standing.Since) < quietStart {
			continue
		}
		reason := schedulingv1beta1.PodGroupReasonUnschedulable
		if standing.Reason == corev1.PodReasonSchedulerError {
			reason = schedulingv1beta1.PodGroupReasonSchedulerError
		}
		s.setScheduled(standing.Gang.ID,
			metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: standing.Message})
	}
	for _, id := range changed {
		if id.Kind == podgroup.Kubernetes && started(s.view.Gang(id), s.watches) {
			s.setScheduled(id, metav1.Condition{Status: metav1.ConditionTrue, Reason: "Scheduled"})
		}
	}
}

// started reports whether a gang's minimum is on its nodes.
func started(g *podgroup.Gang, objects podgroup.Objects) bool {
	bound := slices.DeleteFunc(slices.Clone(g.Placed), func(m *podgroup.Member) bool { return m.Spec.NodeName == "" })
	if len(bound) == 0 {
		return false
	}
	terms, err := g.Terms(objects)
	return err == nil && len(bound) >= terms.Minimum
}

// setScheduled never takes back that a group has been scheduled, since the condition is about its first start.
func (s *scheduler) setScheduled(id podgroup.ID, condition metav1.Condition) {
	group := s.watches.Object(id.Kind, id.Namespace, id.Name)
	if id.Kind != podgroup.Kubernetes || group == nil {
		return
	}
	condition.Type, condition.ObservedGeneration = schedulingv1beta1.PodGroupInitiallyScheduled, group.Generation
	if s.watches.group(id.Kind).resource.Version == "v1alpha2" {
		condition.Type = "PodGroupScheduled"
	}
	conditions := slices.Clone(group.Status.Conditions)
	if !meta.IsStatusConditionTrue(conditions, condition.Type) && meta.SetStatusCondition(&conditions, condition) {
		s.setStatus(id.Kind, group, podgroup.ObjectStatus{Conditions: conditions})
	}
}

// admitVolcanoGroups moves Volcano's PodGroups past Pending, for which Kubeflow's operators wait before they make any
// pod. That is Volcano's own business unless this scheduler has taken its name.
func (s *scheduler) admitVolcanoGroups() {
	store := s.watches.group(podgroup.Volcano).store
	if store == nil || !s.watches.schedulers.Has("volcano") {
		return
	}
	for _, object := range store.List() {
		group, ok := object.(*podgroup.Object)
		if ok && (group.Status.Phase == "" || group.Status.Phase == "Pending") {
			s.setStatus(podgroup.Volcano, group, podgroup.ObjectStatus{Phase: "Inqueue"})
		}
	}
}

func (s *scheduler) setStatus(kind podgroup.Kind, group *podgroup.Object, status podgroup.ObjectStatus) {
	groups := s.dynamic.Resource(s.watches.group(kind).resource).Namespace(group.Namespace)
	s.writer.put(subject{"status", group.UID}, func(ctx context.Context) error {
		patch, err := json.Marshal(struct {
			Metadata metav1.ObjectMeta     `json:"metadata"`
			Status   podgroup.ObjectStatus `json:"status"`
		}{metav1.ObjectMeta{ResourceVersion: group.ResourceVersion}, status})
		if err == nil {
			_, err = groups.Patch(ctx, group.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		}
		if kind == podgroup.Volcano && apierrors.IsNotFound(err) { // Its CRD need not have the subresource.
			_, err = groups.Patch(ctx, group.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}
