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

	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/fit/host"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/pool"
	"berth.dev/berth/internal/work"
	"berth.dev/berth/internal/world"
)

const (
	// workers mostly wait for a commit, so their number is how many looks can share one.
	workers = 128
	// hostPeriod leaves half a second of the two by which a host's status may trail.
	hostPeriod = 1500 * time.Millisecond
)

// Loops holds the objects that need a look.
type Loops struct {
	ledger  *ledger.Ledger
	queue   workqueue.TypedRateLimitingInterface[world.Key]
	metrics *poolMetrics
}

// New returns loops that observe l. Call it before l.Run.
func New(l *ledger.Ledger) *Loops {
	registerMetrics()
	loops := &Loops{ledger: l, queue: work.NewQueue[world.Key](), metrics: newPoolMetrics()}
	l.Observe(loops.observe)
	return loops
}

// Run works until ctx ends.
func (l *Loops) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, func(context.Context) { l.ledger.Inform(l.sweep) }, hostPeriod) })
	work.Loop[world.Key]{Queue: l.queue, Look: l.look}.Run(ctx, workers)
	running.Wait()
}

// sweep batches hosts' status, which would otherwise double the writes of a binding.
func (l *Loops) sweep(w *world.World) {
	for _, name := range host.TakeChanged(w) {
		if host.Misreports(w, name) {
			l.queue.Add(world.HostKey(name))
		}
	}
	l.metrics.takeCensus(w)
}

func (l *Loops) look(ctx context.Context, key world.Key) error {
	again, err := ledger.Decide(ctx, l.ledger, ledger.Options{Background: true}, func(tx *world.Tx) time.Time {
		return fit.Sync(tx, key)
	})
	if err != nil {
		l.failed(ctx, key, err)
		return err
	}
	if !again.IsZero() {
		l.queue.AddAfter(key, time.Until(again))
	}
	return nil
}

// failed shows on the object an error that is its own and not etcd's.
func (l *Loops) failed(ctx context.Context, key world.Key, err error) {
	if _, outage := errors.AsType[*ledger.UnavailableError](err); outage {
		klog.V(2).InfoS("Cannot reconcile for now", "key", key, "reason", err)
		return
	}
	klog.ErrorS(err, "Cannot reconcile", "key", key)
	_, tooLarge := errors.AsType[*ledger.TooLargeError](err)
	message := err.Error()
	_, err = ledger.Decide(ctx, l.ledger, ledger.Options{Background: true}, func(tx *world.Tx) struct{} {
		if !tooLarge || key.Resource != world.Pools || !pool.ExpireLargeSet(tx, key.Name, message) {
			pool.ShowFailure(tx, key, message)
		}
		return struct{}{}
	})
	if err != nil {
		klog.V(2).InfoS("Cannot show the error on the object", "key", key, "reason", err)
	}
}
