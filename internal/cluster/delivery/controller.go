// Package delivery carries committed bindings to the cluster, and keeps each record true to its pod.
//
// There is no leader. The replica that commits a record delivers it, and any other steps in if it is neglected;
// two that overlap do no harm. Every delivery names a resourceVersion of the pod that was read while the record
// was Pending. A release first ends that state, and then moves the pod's resourceVersion, so none can land after it.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/record"
	"berth.dev/berth/internal/work"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// workers wait for the cluster and then for a commit, so their number is how many records can share one.
	workers = 128
	// setbackPeriod is how often a record is rewritten only to say that the same error came again.
	setbackPeriod = 30 * time.Second
)

// Controller delivers records and follows their pods.
type Controller struct {
	cluster       *core.Cluster
	ledger        *ledger.Ledger
	volumeTimeout time.Duration
	tracker       *tracker
	// queue has UIDs of the cluster's pods.
	queue workqueue.TypedRateLimitingInterface[types.UID]
}

// New returns a controller that waits so long for a pod's volumes. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger, volumeTimeout time.Duration) *Controller {
	registerMetrics()
	c := &Controller{
		cluster: cluster, ledger: l, volumeTimeout: volumeTimeout, tracker: newTracker(),
		queue: work.NewQueue[types.UID](),
	}
	l.Observe(c.observe)
	cluster.Pods.OnChange(c.podChanged)
	cluster.Claims.OnChange(func(change core.Change[corev1.PersistentVolumeClaim]) {
		claim := change.Latest()
		c.wake(types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name})
	})
	cluster.Volumes.OnChange(func(change core.Change[corev1.PersistentVolume]) {
		c.wake(types.NamespacedName{Name: change.Latest().Name})
	})
	return c
}

func recordIn(object world.Object) *api.Pod {
	if pod, ok := object.(*api.Pod); ok && pod.Status.ClusterPod != nil {
		return pod
	}
	return nil
}

func (c *Controller) observe(_ *world.World, change world.Edit) {
	old, stored := recordIn(change.Old), recordIn(change.New)
	if old != nil && (stored == nil || stored.UID != old.UID) {
		c.tracker.remove(old, time.Now())
	}
	if stored != nil && c.tracker.put(stored, time.Now()) {
		c.queue.Add(stored.Status.ClusterPod.UID)
	}
}

func (c *Controller) podChanged(pod core.Change[core.Pod]) {
	if pod.Witnessed {
		c.tracker.edit(pod.Old.UID, func(e *entry) { e.deleted = pod.Old })
	}
	for _, version := range [...]*core.Pod{pod.Old, pod.New} {
		if version == nil {
			continue
		}
		if _, recorded := c.tracker.get(version.UID); recorded {
			c.queue.Add(version.UID)
		}
	}
}

func (c *Controller) wake(name types.NamespacedName) {
	for _, uid := range c.tracker.waitingFor(name) {
		c.queue.Add(uid)
	}
}

// Deliver starts on the record of a pod at once.
func (c *Controller) Deliver(pod types.UID) {
	c.tracker.take(pod)
	c.queue.Add(pod)
}

// Await returns nil once the record of a pod is delivered, and an error if it never will be or ctx ends.
func (c *Controller) Await(ctx context.Context, stored *api.Pod) error {
	for {
		e, ok := c.tracker.get(stored.Status.ClusterPod.UID)
		switch {
		case !ok || e.record.UID != stored.UID:
			return errors.New("the pod was deleted, or its binding was replaced")
		case e.record.Status.ClusterPod.Delivery == api.DeliveryDelivered:
			return nil
		case !record.Undelivered(e.record):
			return fmt.Errorf("the binding was not delivered: %s: %s", e.record.Status.Reason, e.record.Status.Message)
		}
		select {
		case <-e.settled:
		case <-ctx.Done():
			return fmt.Errorf("the binding is committed, and not yet delivered: %w", context.Cause(ctx))
		}
	}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, c.adopt, grace/4) })
	work.Loop[types.UID]{Queue: c.queue, Look: c.look}.Run(ctx, workers)
	running.Wait()
}

func (c *Controller) adopt(context.Context) {
	for _, uid := range c.tracker.neglected(time.Now()) {
		c.Deliver(uid)
	}
}

func (c *Controller) look(ctx context.Context, uid types.UID) error {
	if e, ok := c.tracker.get(uid); ok {
		if err := (&task{Controller: c, entry: e, uid: uid}).run(ctx); err != nil {
			c.failed(ctx, e.record, err)
			return err
		}
	}
	return nil
}

// failed shows the error on the record, unless that came from berth's own etcd.
func (c *Controller) failed(ctx context.Context, stored *api.Pod, err error) {
	klog.V(2).InfoS("Cannot bring a record up to date for now", "record", klog.KObj(stored), "reason", err)
	if !record.Undelivered(stored) {
		return
	}
	deliveries.WithLabelValues(resultRetried).Inc()
	if _, outage := errors.AsType[*ledger.UnavailableError](err); outage || shows(stored, err) {
		return
	}
	if err := c.commit(ctx, func(tx *world.Tx) { record.ShowSetback(tx, stored, err.Error()) }); err != nil {
		klog.V(2).InfoS("Cannot show the error on the record", "record", klog.KObj(stored), "reason", err)
	}
}

func shows(stored *api.Pod, err error) bool {
	synced, last := meta.FindStatusCondition(stored.Status.Conditions, api.ConditionSynced), stored.Status.LastSyncTime
	return synced != nil && synced.Message == err.Error() && last != nil && time.Since(last.Time) < setbackPeriod
}

func decide[T any](ctx context.Context, c *Controller, rule func(*world.Tx) T) (T, error) {
	return ledger.Decide(ctx, c.ledger, ledger.Options{Background: true}, rule)
}

func (c *Controller) commit(ctx context.Context, rule func(*world.Tx)) error {
	_, err := decide(ctx, c, func(tx *world.Tx) struct{} {
		rule(tx)
		return struct{}{}
	})
	return err
}

// complete runs a rule until it has finished, and reports whether it did anything in the end.
func (c *Controller) complete(ctx context.Context, rule func(*world.Tx) record.Step) (bool, error) {
	for {
		if step, err := decide(ctx, c, rule); step != record.Partial {
			return step == record.Done, err
		}
	}
}
