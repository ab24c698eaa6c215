package delivery

import (
	"context"
	"fmt"
	"time"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/record"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// uncachedPause paces the looks at a pod that the cache lacks.
// Should the cache miss all of its life, no event will tell of its end.
const uncachedPause = 30 * time.Second

// task is one look at one record.
type task struct {
	*Controller
	entry
	job
}

func (t *task) run(ctx context.Context) error {
	err := t.advance(ctx)
	if err != nil && core.Classify(err) == core.Transient {
		t.resetUnclear()
	}
	return err
}

func (t *task) advance(ctx context.Context) error {
	if t.holds != nil && t.deleted == nil {
		if err := t.followHolds(ctx); err != nil || !record.Undelivered(t.record) {
			return err
		}
	}
	if record.Undelivered(t.record) && !t.mine && !t.ending {
		return nil
	}
	if record.Discardable(t.record) {
		return t.commit(ctx, func(tx *world.Tx) { record.Discard(tx, t.record) })
	}
	if t.deleted != nil {
		return t.forget(ctx, t.deleted.Spec.Host)
	}
	pod, err := t.findPod(ctx)
	if err != nil {
		return err
	}
	if ended, err := t.conclude(ctx, pod); ended {
		return err
	}
	if t.record.Status.ClusterPod.Delivery == api.DeliveryReleasing {
		return t.release(ctx, pod)
	}
	if reason, message := record.Abandoned(t.record, t.cluster.Clock.Now()); reason != "" {
		return t.withdraw(ctx, reason, message)
	}
	if t.ending {
		t.awaitDeadline(t.record, 0) // A timer may be a little ahead of the clock that deadlines go by.
		return nil
	}
	if suits, err := t.nodeStillSuits(ctx, pod, core.FromCache); !suits {
		return err
	}
	gone, err := t.evictVictims(ctx)
	if err != nil {
		return err
	}
	if ready, err := t.prepareVolumes(ctx); !ready || !gone {
		return err
	}
	if open, err := t.passBarrier(ctx); !open {
		return err
	}
	return t.deliver(ctx, pod)
}

// age is up to a second too much, because the record's creation time has lost its fraction.
func (t *task) age() time.Duration { return -t.cluster.Clock.Until(t.record.CreationTimestamp.Time) }

// findPod returns nil only if the pod is gone for certain.
func (t *task) findPod(ctx context.Context) (*core.Pod, error) {
	if pod := t.cachedPod(); pod != nil && t.record.Status.ClusterPod.Delivery != api.DeliveryReleasing {
		return pod, nil
	}
	pod, err := t.readPod(ctx)
	if pod != nil {
		t.queue.AddAfter(job{podRef: t.podRef}, uncachedPause)
	}
	return pod, err
}

func (t *task) cachedPod() *core.Pod {
	if pod := t.cluster.Pods.Cached(t.namespace, t.record.Status.ClusterPod.Name); pod != nil && pod.UID == t.uid {
		return pod
	}
	return nil
}

func (t *task) readPod(ctx context.Context) (*core.Pod, error) {
	pod, err := t.cluster.Pods.Live(ctx, t.record.Namespace, t.record.Status.ClusterPod.Name)
	if pod == nil || pod.UID != t.uid {
		return nil, err
	}
	return pod, nil
}

// conclude acts on those states of a pod that it never leaves, so that a cache is evidence enough.
// It returns false if the record is undelivered and the pod could still be bound.
func (t *task) conclude(ctx context.Context, pod *core.Pod) (bool, error) {
	switch {
	case pod == nil:
		return true, t.forget(ctx, "")
	case record.Trails(t.record, &pod.Pod):
		return true, t.commit(ctx, func(tx *world.Tx) { record.Follow(tx, t.record, &pod.Pod) })
	case record.Doomed(t.record) && pod.DeletionTimestamp == nil:
		return true, t.deleteDoomed(ctx, pod)
	case !record.Undelivered(t.record):
		return true, nil
	case pod.Spec.Host == t.record.Spec.Host:
		return true, t.found(ctx, pod)
	case pod.Spec.Host != "":
		return true, t.free(ctx, api.ReasonHostMismatch,
			fmt.Sprintf("the pod was bound to node %q by someone else", pod.Spec.Host))
	case pod.DeletionTimestamp != nil:
		return true, t.free(ctx, api.ReasonPodEnded, "the pod is being deleted")
	case world.Finished(&pod.Pod):
		return true, t.free(ctx, api.ReasonPodEnded, "the pod is "+string(pod.Status.Phase))
	}
	return false, nil
}

func (t *task) forget(ctx context.Context, lastHost string) error {
	done, err := t.complete(ctx, func(tx *world.Tx) record.Step { return record.Forget(tx, t.record, lastHost) })
	if done && record.Undelivered(t.record) && lastHost != t.record.Spec.Host {
		deliveries.WithLabelValues(resultReleased).Inc()
	}
	return err
}

// stillPending is the leave to send the cluster something that rests on what has been read so far.
func (t *task) stillPending(ctx context.Context) (bool, error) {
	return decide(ctx, t.Controller, func(tx *world.Tx) bool { return record.StillPending(tx, t.record) })
}
