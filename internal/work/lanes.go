package work

import (
	"context"
	"sync"
)

// Lanes keeps keys whose looks are slow from holding up the others. A lane that has work always has a worker.
type Lanes[K, L comparable] struct {
	Loop[K]
	Of func(K) L
	// Width is the most workers that one lane has. Shared is how many all lanes have together, beyond the first of each.
	Width, Shared int

	mu      sync.Mutex
	lanes   map[L]*lane[K]
	extra   int
	running sync.WaitGroup
}

type lane[K comparable] struct {
	waiting []K
	workers int
}

// Run works until ctx ends.
func (l *Lanes[K, L]) Run(ctx context.Context) {
	context.AfterFunc(ctx, l.Queue.ShutDown)
	l.lanes = map[L]*lane[K]{}
	for key, stop := l.Queue.Get(); !stop; key, stop = l.Queue.Get() {
		l.add(ctx, key)
	}
	l.running.Wait()
}

func (l *Lanes[K, L]) add(ctx context.Context, key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := l.Of(key)
	if l.lanes[name] == nil {
		l.lanes[name] = &lane[K]{}
	}
	l.lanes[name].waiting = append(l.lanes[name].waiting, key)
	l.widen(ctx, name)
}

// widen starts another worker for a lane, if the limits allow.
func (l *Lanes[K, L]) widen(ctx context.Context, name L) {
	own := l.lanes[name]
	if own.workers > 0 {
		if own.workers == l.Width || l.extra == l.Shared {
			return
		}
		l.extra++
	}
	own.workers++
	l.running.Go(func() {
		for key, ok := l.next(ctx, name); ok; key, ok = l.next(ctx, name) {
			l.process(ctx, key)
		}
	})
}

// next gives a worker its next key, or retires it.
func (l *Lanes[K, L]) next(ctx context.Context, name L) (key K, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.lanes[name]
	if len(own.waiting) == 0 {
		if own.workers--; own.workers > 0 {
			l.extra--
		} else {
			delete(l.lanes, name)
		}
		return key, false
	}
	if key, own.waiting = own.waiting[0], own.waiting[1:]; len(own.waiting) > 0 {
		l.widen(ctx, name)
	}
	return key, true
}
