// Package reconcile runs the server's loops: waiting claims, expiry, repair, pool size, taint eviction and status.
//
// It decides only what to look at, and when. Each look is a rule of package fit, committed through the ledger,
// so every replica may run the loops: the first to act leaves the others nothing to do.
package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/ledger"
)

const (
	// workers mostly wait for a commit, so their number is how many looks can share one.
	workers = 128
	// hostPeriod leaves half a second of the two by which a host's status may trail.
	hostPeriod = 1500 * time.Millisecond
)

var waitingClaims = metrics.NewGauge(&metrics.GaugeOpts{
	Name: "berth_waiting_claims", Help: "Claims that are Pending, in all pools.",
})

var registerMetrics = sync.OnceFunc(func() { legacyregistry.MustRegister(waitingClaims) })

// Loops holds the objects that need a look.
type Loops struct {
	ledger *ledger.Ledger
	queue  workqueue.TypedRateLimitingInterface[fit.Key]
}

// New returns loops that observe l. Call it before l.Run.
func New(l *ledger.Ledger) *Loops {
	registerMetrics()
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[fit.Key](50*time.Millisecond, 5*time.Second)
	loops := &Loops{ledger: l, queue: workqueue.NewTypedRateLimitingQueue(retries)}
	l.Observe(loops.observe)
	return loops
}

// Run works until ctx ends.
func (l *Loops) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer l.queue.ShutDown()
	for range workers {
		running.Go(func() {
			for l.next(ctx) {
			}
		})
	}
	tick := time.NewTicker(hostPeriod)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			l.ledger.Inform(l.sweep)
		}
	}
}

// sweep batches hosts' status, which would otherwise double the writes of a binding.
func (l *Loops) sweep(world *fit.World) {
	for _, name := range world.TakeChangedHosts() {
		if world.Misreports(name) {
			l.queue.Add(fit.HostKey(name))
		}
	}
	waitingClaims.Set(float64(world.Waiting()))
}

func (l *Loops) next(ctx context.Context) bool {
	key, shutDown := l.queue.Get()
	if shutDown {
		return false
	}
	defer l.queue.Done(key)
	again, err := ledger.Decide(ctx, l.ledger, ledger.Options{Background: true}, func(tx *fit.Tx) time.Time {
		return fit.Sync(tx, key)
	})
	if err != nil {
		l.failed(ctx, key, err)
		return ctx.Err() == nil
	}
	l.queue.Forget(key)
	if !again.IsZero() {
		l.queue.AddAfter(key, time.Until(again))
	}
	return true
}

// failed retries the object later, and shows on it an error that is its own and not etcd's.
func (l *Loops) failed(ctx context.Context, key fit.Key, err error) {
	l.queue.AddRateLimited(key)
	if _, outage := errors.AsType[*ledger.UnavailableError](err); outage {
		klog.V(2).InfoS("Cannot reconcile for now", "key", key, "reason", err)
		return
	}
	klog.ErrorS(err, "Cannot reconcile", "key", key)
	_, err = ledger.Decide(ctx, l.ledger, ledger.Options{Background: true}, func(tx *fit.Tx) struct{} {
		fit.ShowFailure(tx, key, err.Error())
		return struct{}{}
	})
	if err != nil {
		klog.V(2).InfoS("Cannot show the error on the object", "key", key, "reason", err)
	}
}
