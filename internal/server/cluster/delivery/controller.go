package delivery

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/upgrade"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/nodes"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/internal/work"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// Workers wait for the cluster and then for a commit, so their number is how many records can share one.
	// A namespace whose admission is slow keeps its own, and as many of the cluster's seats for requests.
	workersPerNamespace = 64
	sharedWorkers       = 128
	// setbackPeriod is how often a record is rewritten only to say that the same error came again.
	setbackPeriod = 30 * time.Second
)

// Controller delivers records and follows their pods.
type Controller struct {
	cluster       *core.Cluster
	ledger        *ledger.Ledger
	mirror        *nodes.Mirror
	volumeTimeout time.Duration
	tracker       *tracker
	queue         workqueue.TypedRateLimitingInterface[job]
	// opened belongs to the ledger's goroutine.
	opened gangRevision
}

type gangRevision struct {
	gang     types.UID
	revision int64
}

// job asks for a look at a pod's record.
type job struct {
	podRef
	// ending is for giving a binding up. That never waits for a delivery, not even for one of the same record.
	ending bool
}

func (j job) lane() job { return job{podRef{namespace: j.namespace}, j.ending} }

// New returns a controller that waits so long for a pod's volumes. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger, mirror *nodes.Mirror, volumeTimeout time.Duration) *Controller {
	registerMetrics()
	c := &Controller{
		cluster: cluster, ledger: l, mirror: mirror, volumeTimeout: volumeTimeout, tracker: newTracker(),
		queue: work.NewQueue[job](),
	}
	l.Observe(c.observe)
	cluster.Pods.OnChange(c.podChanged)
	cluster.Claims.OnChange(func(change core.Change[corev1.PersistentVolumeClaim]) {
		claim := change.Latest()
		c.wake(awaited{claim: types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}})
	})
	cluster.Volumes.OnChange(func(change core.Change[corev1.PersistentVolume]) {
		c.wake(awaited{volume: change.Latest().Name})
	})
	// A record that waits behind its gang's barrier must be given up before that opens, or its peers would land.
	cluster.Nodes.OnChange(func(change core.Change[api.Host]) {
		if change.New == nil || !host.Mirrors(change.Old, change.New) {
			c.wake(awaited{node: change.Latest().Name})
		}
	})
	return c
}

func recordIn(object world.Object) *api.Pod {
	if pod, ok := object.(*api.Pod); ok && pod.Status.ClusterPod != nil && !upgrade.Needs(pod) {
		return pod
	}
	return nil
}

func (c *Controller) observe(w *world.World, change world.Edit) {
	old, stored := recordIn(change.Old), recordIn(change.New)
	if old != nil && (stored == nil || stored.UID != old.UID) {
		c.tracker.remove(old, time.Now())
	}
	if stored == nil {
		return
	}
	if c.tracker.put(stored, record.Victims(w, stored), time.Now()) {
		c.enqueue(stored.Status.ClusterPod.UID)
	}
	if old == nil || stored.UID != old.UID {
		c.awaitDeadline(stored, grace)
	}
	if old != nil && record.Blocks(old) {
		c.openBarrier(w, old.Status.ClusterPod.Gang)
	}
}

// openBarrier wakes a gang that nothing blocks any more, once for all the records of one commit.
func (c *Controller) openBarrier(w *world.World, gang types.UID) {
	now := gangRevision{gang, w.Revision()}
	if now == c.opened {
		return
	}
	for _, member := range record.Unblocked(w, gang) {
		c.opened = now
		c.enqueue(member.Status.ClusterPod.UID)
	}
}

// enqueue asks for a look at a pod's record, if it has one.
func (c *Controller) enqueue(pod types.UID) {
	e, ok := c.tracker.get(pod)
	switch {
	case !ok:
	case record.Ending(e.record) && !e.mine:
		c.queue.AddAfter(job{refOf(e.record), true}, grace)
	default:
		c.queue.Add(job{refOf(e.record), record.Ending(e.record)})
	}
}

func (c *Controller) awaitDeadline(stored *api.Pod, slack time.Duration) {
	if deadline := stored.Status.ClusterPod.Deadline; deadline != nil && record.Undelivered(stored) {
		c.queue.AddAfter(job{refOf(stored), true}, c.cluster.Clock.Until(deadline.Time)+slack)
	}
}

func (c *Controller) podChanged(pod core.Change[core.Pod]) {
	if pod.Witnessed {
		c.tracker.edit(pod.Old.UID, func(e *entry) { e.deleted = pod.Old })
	}
	for _, version := range [...]*core.Pod{pod.Old, pod.New} {
		if version != nil {
			c.enqueue(version.UID)
			c.wake(awaited{victim: version.UID})
		}
	}
}

func (c *Controller) wake(what awaited) {
	for _, uid := range c.tracker.waitingFor(what) {
		c.enqueue(uid)
	}
}

// Deliver makes the record of a pod this replica's, and starts on it at once.
func (c *Controller) Deliver(pod types.UID) {
	if e, ok := c.tracker.take(pod); ok {
		c.enqueue(pod)
		c.awaitDeadline(e.record, 0)
	}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			c.adopt(func(others backlogs) []podRef { return others.survey(time.Now()) })
		}, grace/4)
	})
	(&work.Lanes[job, job]{
		Loop: work.Loop[job]{Queue: c.queue, Look: c.look}, Of: job.lane, Width: workersPerNamespace, Shared: sharedWorkers,
	}).Run(ctx)
	running.Wait()
}

func (c *Controller) adopt(choose func(backlogs) []podRef) {
	for _, pod := range c.tracker.adopt(choose) {
		c.Deliver(pod.uid)
	}
}

func (c *Controller) look(ctx context.Context, j job) error {
	e, ok := c.tracker.get(j.uid)
	if !ok {
		return nil
	}
	if err := (&task{Controller: c, entry: e, job: j}).run(ctx); err != nil {
		c.failed(ctx, e.record, err)
		return err
	}
	if e.attempted {
		c.adopt(func(others backlogs) []podRef { return others.advanced(j.podRef, time.Now()) })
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
	return ledger.Do(ctx, c.ledger, rule)
}

// complete runs a rule until it has finished, and reports whether it did anything in the end.
func (c *Controller) complete(ctx context.Context, rule func(*world.Tx) record.Step) (bool, error) {
	for {
		if step, err := decide(ctx, c, rule); step != record.Partial {
			return step == record.Done, err
		}
	}
}
