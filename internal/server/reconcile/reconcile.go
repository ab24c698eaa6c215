// Package reconcile runs the server's loops: waiting claims, expiry, repair, pool size, taint eviction and status.
//
// It decides only what to look at, and when. Each look is a rule, committed through the ledger,
// so every replica may run the loops: the first to act leaves the others nothing to do.
package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/uptime"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/internal/work"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// workers mostly wait for a commit, so their number is how many looks can share one.
	workers     = 128
	sweepPeriod = 1500 * time.Millisecond
)

// Loops holds the objects that need a look.
type Loops struct {
	ledger  *ledger.Ledger
	queue   workqueue.TypedRateLimitingInterface[job]
	metrics *poolMetrics
}

// job asks for a look at an object. pool is the one that the object belongs to, if any.
type job struct {
	world.Key
	pool string
}

// lane keeps the looks at one pool's ten thousand claims from delaying that pool's queue, or another pool.
func (j job) lane() job { return job{world.Key{Resource: j.Resource}, j.pool} }

func (j job) options() ledger.Options { return ledger.Options{Background: true, Lane: j.pool} }

// add queues an object, if it exists.
func (l *Loops) add(w *world.World, key world.Key) {
	switch obj := world.Get[world.Object](w, key).(type) {
	case nil:
	case *api.Claim:
		l.queue.Add(job{key, obj.Spec.Pool})
	case *api.Member:
		l.queue.Add(job{key, obj.Spec.Pool})
	case *api.Pool:
		l.queue.Add(job{key, obj.Name})
	default:
		l.queue.Add(job{Key: key})
	}
}

// New returns loops that observe l. Call it before l.Run.
func New(l *ledger.Ledger) *Loops {
	registerMetrics()
	loops := &Loops{ledger: l, queue: work.NewQueue[job](), metrics: newPoolMetrics()}
	l.Observe(loops.observe)
	l.Inform(uptime.Keep)
	return loops
}

// Run works until ctx ends.
func (l *Loops) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, func(context.Context) { l.ledger.Inform(l.sweep) }, sweepPeriod) })
	(&work.Lanes[job, job]{
		Loop: work.Loop[job]{Queue: l.queue, Look: l.look}, Of: job.lane, Width: workers, Shared: 2 * workers,
	}).Run(ctx)
	running.Wait()
}

// sweep does what goes by time alone.
func (l *Loops) sweep(w *world.World) {
	fit.AgeNominations(w, time.Now())
	l.metrics.takeCensus(w)
}

func (l *Loops) look(ctx context.Context, j job) error {
	again, err := ledger.Decide(ctx, l.ledger, j.options(), func(tx *world.Tx) time.Time { return fit.Sync(tx, j.Key) })
	if err != nil {
		l.failed(ctx, j, err)
		return err
	}
	if !again.IsZero() {
		l.queue.AddAfter(j, time.Until(again))
	}
	return nil
}

// failed shows on the object an error that is its own and not etcd's.
func (l *Loops) failed(ctx context.Context, j job, err error) {
	key := j.Key
	if _, outage := errors.AsType[*ledger.UnavailableError](err); outage {
		klog.V(2).InfoS("Cannot reconcile for now", "key", key, "reason", err)
		return
	}
	klog.ErrorS(err, "Cannot reconcile", "key", key)
	_, tooLarge := errors.AsType[*ledger.TooLargeError](err)
	message := err.Error()
	_, err = ledger.Decide(ctx, l.ledger, j.options(), func(tx *world.Tx) struct{} {
		if !tooLarge || key.Resource != world.Pools || !pool.ExpireLargeSet(tx, key.Name, message) {
			pool.ShowFailure(tx, key, message)
		}
		return struct{}{}
	})
	if err != nil {
		klog.V(2).InfoS("Cannot show the error on the object", "key", key, "reason", err)
	}
}
