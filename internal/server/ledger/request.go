package ledger

import (
	"context"
	"errors"
	"sync"
	"time"

	"berth.dev/berth/internal/rules/world"
)

// Options say how a decision is treated.
type Options struct {
	// DryRun decides on a current view, and stores and tells nothing.
	DryRun bool
	// Background is for the server's own loops, which hear of every change and then decide again. Their
	// decisions to do nothing need no current view, and they do not count against the queue's bound.
	Background bool
	// Weight is what the request counts for in the queue, if more than one.
	Weight int
	// Lane is the name of the pool that the decision works on, if that work can be long.
	Lane string

	// current saves a round for a decision that is known to call NeedCurrent.
	current bool
	// indivisible makes a dry run find out whether etcd would take its edits in one transaction.
	indivisible bool
	// unbounded lets a request into a queue that is full.
	unbounded bool
}

// Decide runs a rule against the view, commits its edits and returns its result. The rule runs on the
// ledger's goroutine, as often as it takes, so it must be quick or yield, and have no effect but through tx.
// A result that comes without edits was true at some moment during the call, unless in the Background.
//
// The error is ErrOverloaded, an *UnavailableError or a *TooLargeError, or else it is a fault of the server.
func Decide[T any](ctx context.Context, l *Ledger, options Options, rule func(tx *world.Tx) T) (T, error) {
	var result, none T
	r := &request{
		ctx: ctx, Options: options, arrived: time.Now(), done: make(chan error, 1),
		rule: func(tx *world.Tx) {
			result = rule(tx)
		}, wantsCurrent: options.current || options.DryRun, answersOnly: options.DryRun,
	}
	if err := l.queue.add(r); err != nil {
		return none, err
	}
	select {
	case <-ctx.Done():
		return none, &UnavailableError{Err: context.Cause(ctx)}
	case err := <-r.done:
		if err != nil {
			return none, err
		}
		return result, nil
	}
}

// Do is Decide in the Background, for a rule that has no result.
func Do(ctx context.Context, l *Ledger, rule func(tx *world.Tx)) error {
	_, err := Decide(ctx, l, Options{Background: true}, func(tx *world.Tx) struct{} {
		rule(tx)
		return struct{}{}
	})
	return err
}

type request struct {
	Options
	ctx     context.Context
	rule    func(*world.Tx)
	arrived time.Time
	done    chan error

	// wantsCurrent asks for the view to be made current. isCurrent says that it has been, since the request arrived.
	wantsCurrent, isCurrent bool
	// answersOnly is set if the request made no edits when it was last decided.
	answersOnly bool
	// conflicts counts the commits that failed because one of this request's own objects had changed.
	conflicts int
}

func (r *request) weight() int {
	if r.Background || r.unbounded {
		return 0
	}
	return max(r.Weight, 1)
}

func (l *Ledger) finish(r *request, err error) {
	l.queue.release(r)
	if !r.Background {
		requestDuration.Observe(time.Since(r.arrived).Seconds())
	}
	if _, unavailable := errors.AsType[*UnavailableError](err); unavailable && !errors.Is(r.ctx.Err(), context.Canceled) {
		unanswered.Inc()
	}
	r.done <- err
}

// answer ends a request whose decision stands.
func (l *Ledger) answer(r *request, events []world.Event) {
	if !r.DryRun {
		for _, event := range events {
			l.Tell(event)
		}
	}
	l.finish(r, nil)
}

// queueBound is the most weight that may be unanswered: sixteen of the largest sets.
const queueBound = 16 * 1024

// queue hands work to the ledger's goroutine.
type queue struct {
	wake chan struct{}

	mu       sync.Mutex
	changes  []func(*world.World)
	requests []*request
	weight   int
	closed   bool
}

func newQueue() *queue { return &queue{wake: make(chan struct{}, 1)} }

func (q *queue) add(r *request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return &UnavailableError{Err: errStopped}
	}
	if q.weight+r.weight() > queueBound {
		overloads.Inc()
		return ErrOverloaded
	}
	q.weight += r.weight()
	queueDepth.Set(float64(q.weight))
	q.requests = append(q.requests, r)
	q.signal()
	return nil
}

func (q *queue) inform(change func(*world.World)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.changes = append(q.changes, change)
		q.signal()
	}
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue) take() ([]func(*world.World), []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	changes, requests := q.changes, q.requests
	q.changes, q.requests = nil, nil
	return changes, requests
}

func (q *queue) release(r *request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.weight -= r.weight()
	queueDepth.Set(float64(q.weight))
}

// close turns away all later work, and returns the requests that were never taken.
func (q *queue) close() []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	return q.requests
}
