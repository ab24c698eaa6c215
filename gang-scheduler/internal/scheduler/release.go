package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/gang-scheduler/internal/devices"
	"berth.dev/berth/gang-scheduler/internal/queue"
	"berth.dev/berth/internal/client/podgroup"
	"berth.dev/berth/pkg/client/scheduling"
)

// commitTime is left to a commit that this copy knows nothing of, such as another copy's, before its devices are
// released.
const commitTime = 5 * time.Second

// releaseDevices frees the devices of the pods that did not start, and gives those that still have some.
func (s *scheduler) releaseDevices(now time.Time) sets.Set[types.UID] {
	abandoned := s.devices.Abandoned(func(uid types.UID) bool {
		pod := s.view.Pod(uid)
		return pod != nil && pod.Ours && pod.Node == "" && !pod.Ended()
	})
	maps.DeleteFunc(s.abandoned, func(uid types.UID, _ time.Time) bool { return abandoned[uid] == nil })
	claims, pods := map[types.UID]*resourcev1.ResourceClaim{}, map[types.UID][]*corev1.Pod{}
	for uid, held := range abandoned {
		if _, known := s.abandoned[uid]; !known {
			s.abandoned[uid] = now.Add(commitTime)
		}
		for _, claim := range held {
			if !now.Before(s.abandoned[uid]) {
				claims[claim.UID], pods[claim.UID] = claim, append(pods[claim.UID], s.view.Pod(uid).Pod)
			}
		}
	}
	for uid, claim := range claims {
		s.writer.put(subject{"release", uid}, func(ctx context.Context) error { return s.release(ctx, claim, pods[uid]) })
	}
	return sets.KeySet(abandoned)
}

// noteAbandoned spares the devices of a commit that is known to have failed the wait for commitTime.
func (s *scheduler) noteAbandoned(c *queue.Commit, answer error) {
	if answer != nil && !errors.Is(answer, scheduling.ErrOutcomeUnknown) {
		for _, cycle := range c.Devices {
			s.abandoned[cycle.Pod.Pod.UID] = time.Time{}
		}
	}
}

// release asks berth and the cluster first, since the watches may not yet show that a pod has been committed.
func (c clients) release(ctx context.Context, claim *resourcev1.ResourceClaim, pods []*corev1.Pod) error {
	var uids []types.UID
	for _, pod := range pods {
		record, err := c.berth.BerthV1alpha1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err == nil && podgroup.Live(record) && record.Status.ClusterPod != nil && record.Status.ClusterPod.UID == pod.UID {
			return nil
		}
		current, err := c.core.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil || current.Spec.NodeName != "" {
			return err
		}
		if err := c.disown(ctx, current, claim); err != nil {
			return err
		}
		uids = append(uids, pod.UID)
	}
	return devices.Release(ctx, c.core.ResourceV1(), claim, uids)
}

// disown takes the claim for a pod's extended resources out of its status, since its next node may need none.
func (c clients) disown(ctx context.Context, pod *corev1.Pod, claim *resourcev1.ResourceClaim) error {
	if status := pod.Status.ExtendedResourceClaimStatus; status == nil || status.ResourceClaimName != claim.Name {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"extendedResourceClaimStatus":null}}`,
		pod.ResourceVersion)
	_, err := c.core.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{},
		"status")
	return err
}
