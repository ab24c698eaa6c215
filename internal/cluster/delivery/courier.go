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
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/ledger"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// workers wait for the cluster and then for a commit, so their number is how many records can share one.
	workers = 128
	// setbackPeriod is how often a record is rewritten only to say that the same error came again.
	setbackPeriod = 30 * time.Second
)

// Courier delivers records and follows their pods.
type Courier struct {
	cluster       *core.Cluster
	ledger        *ledger.Ledger
	volumeTimeout time.Duration
	book          *book
	// queue has UIDs of the cluster's pods.
	queue workqueue.TypedRateLimitingInterface[types.UID]
}

// New returns a courier that waits so long for a pod's volumes. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger, volumeTimeout time.Duration) *Courier {
	registerMetrics()
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](50*time.Millisecond, 5*time.Second)
	c := &Courier{
		cluster: cluster, ledger: l, volumeTimeout: volumeTimeout, book: newBook(),
		queue: workqueue.NewTypedRateLimitingQueue(retries),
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

func recordIn(object fit.Object) *api.Pod {
	if pod, ok := object.(*api.Pod); ok && pod.Status.ClusterPod != nil {
		return pod
	}
	return nil
}

func (c *Courier) observe(_ *fit.World, change fit.Edit) {
	old, record := recordIn(change.Old), recordIn(change.New)
	if old != nil && (record == nil || record.UID != old.UID) {
		c.book.remove(old, time.Now())
	}
	if record != nil && c.book.put(record, time.Now()) {
		c.queue.Add(record.Status.ClusterPod.UID)
	}
}

func (c *Courier) podChanged(pod core.Change[core.Pod]) {
	if pod.Witnessed {
		c.book.edit(pod.Old.UID, func(e *entry) { e.deleted = pod.Old })
	}
	for _, version := range [...]*core.Pod{pod.Old, pod.New} {
		if version == nil {
			continue
		}
		if _, recorded := c.book.get(version.UID); recorded {
			c.queue.Add(version.UID)
		}
	}
}

func (c *Courier) wake(name types.NamespacedName) {
	for _, uid := range c.book.waitingFor(name) {
		c.queue.Add(uid)
	}
}

// Deliver starts on the record of a pod at once.
func (c *Courier) Deliver(pod types.UID) {
	c.book.take(pod)
	c.queue.Add(pod)
}

// Await returns nil once the record of a pod is delivered, and an error if it never will be or ctx ends.
func (c *Courier) Await(ctx context.Context, record *api.Pod) error {
	for {
		e, ok := c.book.get(record.Status.ClusterPod.UID)
		switch {
		case !ok || e.record.UID != record.UID:
			return errors.New("the pod was deleted, or its binding was replaced")
		case e.record.Status.ClusterPod.Delivery == api.DeliveryDelivered:
			return nil
		case !fit.Undelivered(e.record):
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
func (c *Courier) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer c.queue.ShutDown()
	for range workers {
		running.Go(func() {
			for c.next(ctx) {
			}
		})
	}
	tick := time.NewTicker(grace / 4)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			for _, uid := range c.book.neglected(time.Now()) {
				c.Deliver(uid)
			}
		}
	}
}

func (c *Courier) next(ctx context.Context) bool {
	uid, shutDown := c.queue.Get()
	if shutDown {
		return false
	}
	defer c.queue.Done(uid)
	if e, ok := c.book.get(uid); ok {
		if err := (&errand{Courier: c, entry: e, uid: uid}).run(ctx); err != nil {
			c.failed(ctx, e.record, err)
			return ctx.Err() == nil
		}
	}
	c.queue.Forget(uid)
	return true
}

// failed tries the record again later, and shows the error on it unless that came from berth's own etcd.
func (c *Courier) failed(ctx context.Context, record *api.Pod, err error) {
	c.queue.AddRateLimited(record.Status.ClusterPod.UID)
	klog.V(2).InfoS("Cannot bring a record up to date for now", "record", klog.KObj(record), "reason", err)
	if !fit.Undelivered(record) {
		return
	}
	deliveries.WithLabelValues(resultRetried).Inc()
	if _, outage := errors.AsType[*ledger.UnavailableError](err); outage || shows(record, err) {
		return
	}
	if err := c.commit(ctx, func(tx *fit.Tx) { fit.ShowSetback(tx, record, err.Error()) }); err != nil {
		klog.V(2).InfoS("Cannot show the error on the record", "record", klog.KObj(record), "reason", err)
	}
}

func shows(record *api.Pod, err error) bool {
	synced, last := meta.FindStatusCondition(record.Status.Conditions, api.ConditionSynced), record.Status.LastSyncTime
	return synced != nil && synced.Message == err.Error() && last != nil && time.Since(last.Time) < setbackPeriod
}

func decide[T any](ctx context.Context, c *Courier, rule func(*fit.Tx) T) (T, error) {
	return ledger.Decide(ctx, c.ledger, ledger.Options{Background: true}, rule)
}

func (c *Courier) commit(ctx context.Context, rule func(*fit.Tx)) error {
	_, err := decide(ctx, c, func(tx *fit.Tx) struct{} {
		rule(tx)
		return struct{}{}
	})
	return err
}

// complete runs a rule until it has finished, and reports whether it did anything in the end.
func (c *Courier) complete(ctx context.Context, rule func(*fit.Tx) fit.Step) (bool, error) {
	for {
		if step, err := decide(ctx, c, rule); step != fit.Partial {
			return step == fit.Done, err
		}
	}
}
