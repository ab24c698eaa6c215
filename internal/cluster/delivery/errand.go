package delivery

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// uncachedPause paces the looks at a pod that the cache lacks.
// Should the cache miss all of its life, no event will tell of its end.
const uncachedPause = 30 * time.Second

// errand is one look at one record.
type errand struct {
	*Courier
	entry
	uid types.UID
}

func (e *errand) run(ctx context.Context) error {
	err := e.advance(ctx)
	if err != nil && core.Classify(err) == core.Passing {
		e.resetUnclear()
	}
	return err
}

func (e *errand) advance(ctx context.Context) error {
	if fit.Undelivered(e.record) && !e.mine {
		return nil
	}
	if e.deleted != nil {
		return e.forget(ctx, e.deleted.Spec.Host)
	}
	pod, err := e.findPod(ctx)
	if err != nil {
		return err
	}
	if ended, err := e.conclude(ctx, pod); ended {
		return err
	}
	if e.record.Status.ClusterPod.Delivery == api.DeliveryReleasing {
		return e.release(ctx, pod)
	}
	if ready, err := e.prepareVolumes(ctx); !ready {
		return err
	}
	return e.deliver(ctx)
}

// findPod returns nil only if the pod is gone for certain.
func (e *errand) findPod(ctx context.Context) (*core.Pod, error) {
	pod := e.cluster.Pods.Cached(e.record.Namespace, e.record.Status.ClusterPod.Name)
	if pod != nil && pod.UID == e.uid && e.record.Status.ClusterPod.Delivery != api.DeliveryReleasing {
		return pod, nil
	}
	pod, err := e.readPod(ctx)
	if pod != nil {
		e.queue.AddAfter(e.uid, uncachedPause)
	}
	return pod, err
}

func (e *errand) readPod(ctx context.Context) (*core.Pod, error) {
	pod, err := e.cluster.Pods.Live(ctx, e.record.Namespace, e.record.Status.ClusterPod.Name)
	if pod == nil || pod.UID != e.uid {
		return nil, err
	}
	return pod, nil
}

// conclude acts on those states of a pod that it never leaves, so that a cache is evidence enough.
// It returns false if the record is undelivered and the pod could still be bound.
func (e *errand) conclude(ctx context.Context, pod *core.Pod) (bool, error) {
	switch {
	case pod == nil:
		return true, e.forget(ctx, "")
	case fit.Trails(e.record, &pod.Pod):
		return true, e.commit(ctx, func(tx *fit.Tx) { fit.Follow(tx, e.record, &pod.Pod) })
	case !fit.Undelivered(e.record):
		return true, nil
	case pod.Spec.Host == e.record.Spec.Host:
		return true, e.found(ctx, pod)
	case pod.Spec.Host != "":
		return true, e.free(ctx, api.ReasonHostMismatch,
			fmt.Sprintf("the pod was bound to node %q by someone else", pod.Spec.Host))
	case pod.DeletionTimestamp != nil:
		return true, e.free(ctx, api.ReasonPodEnded, "the pod is being deleted")
	case fit.Finished(&pod.Pod):
		return true, e.free(ctx, api.ReasonPodEnded, "the pod is "+string(pod.Status.Phase))
	}
	return false, nil
}

func (e *errand) forget(ctx context.Context, lastHost string) error {
	done, err := e.complete(ctx, func(tx *fit.Tx) fit.Step { return fit.Forget(tx, e.record, lastHost) })
	if done && fit.Undelivered(e.record) && lastHost != e.record.Spec.Host {
		deliveries.WithLabelValues(resultReleased).Inc()
	}
	return err
}

// stillPending is the leave to send the cluster something that rests on what has been read so far.
func (e *errand) stillPending(ctx context.Context) (bool, error) {
	return decide(ctx, e.Courier, func(tx *fit.Tx) bool { return fit.StillPending(tx, e.record) })
}
