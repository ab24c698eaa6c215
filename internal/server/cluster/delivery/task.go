package delivery

import (
	"context"
	"time"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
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
	if record.Undelivered(t.record) && !t.mine && !t.ending {
		return nil
	}
	pod, err := t.findPod(ctx)
	if err != nil {
		return err
	}
	if next := t.next(pod); next.Verb != record.Deliver {
		return t.do(ctx, next, pod)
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
	if t.deleted != nil {
		return nil, nil
	}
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

func (t *task) next(pod *core.Pod) record.Action {
	observed := record.Observed{Now: t.cluster.Clock.Now()}
	if pod != nil {
		observed.Pod = &pod.Pod
	}
	return record.Next(t.record, observed)
}

// do carries out any action but Deliver.
func (t *task) do(ctx context.Context, action record.Action, pod *core.Pod) error {
	switch action.Verb {
	case record.Confirm:
		return t.found(ctx, pod)
	case record.GiveUp:
		return t.withdraw(ctx, action.Reason, action.Message)
	case record.Fence:
		return t.release(ctx, pod)
	case record.Free:
		return t.free(ctx, action.Reason, action.Message)
	case record.CopyPhase:
		return t.commit(ctx, func(tx *world.Tx) { record.Follow(tx, t.record, &pod.Pod) })
	case record.DeletePod:
		return t.evict(ctx, pod, api.ReasonGangBroken, "berth: another pod of its gang could not be delivered",
			func() (bool, error) { return true, nil })
	case record.Remove:
		return t.commit(ctx, func(tx *world.Tx) { record.Discard(tx, t.record) })
	case record.Drop:
		return t.forget(ctx)
	default:
		return nil
	}
}

func (t *task) forget(ctx context.Context) error {
	var lastHost string
	if t.deleted != nil {
		lastHost = t.deleted.Spec.Host
	}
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
