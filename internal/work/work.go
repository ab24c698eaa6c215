// Package work runs the server's loops. Each has a queue of keys, and looks at a key again until a look succeeds.
package work

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// NewQueue returns a queue that retries a key after 50 ms at first, and every 5 seconds in the end.
func NewQueue[K comparable]() workqueue.TypedRateLimitingInterface[K] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](50*time.Millisecond,
		5*time.Second))
}

// Loop is a queue, and the look that each of its keys gets.
type Loop[K comparable] struct {
	Queue workqueue.TypedRateLimitingInterface[K]
	Look  func(context.Context, K) error
}

// Run looks at so many keys at a time, until ctx ends.
func (l Loop[K]) Run(ctx context.Context, workers int) {
	context.AfterFunc(ctx, l.Queue.ShutDown)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for key, stop := l.Queue.Get(); !stop; key, stop = l.Queue.Get() {
				l.process(ctx, key)
			}
		})
	}
	running.Wait()
}

func (l Loop[K]) process(ctx context.Context, key K) {
	defer l.Queue.Done(key)
	switch {
	case ctx.Err() != nil:
	case l.Look(ctx, key) != nil:
		l.Queue.AddRateLimited(key)
	default:
		l.Queue.Forget(key)
	}
}
