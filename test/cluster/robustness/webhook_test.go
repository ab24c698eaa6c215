package robustness_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/cluster/robustness/internal/interpose"
)

const (
	// The second webhook waits to see the guard allow a write, which for most it never will. Counted in revisions,
	// that wait suits a slow machine and a fast one.
	guardRevisions = 80
	guardTime      = 5 * time.Second
	stallTime      = 2 * time.Second
)

// until returns the first state that passes a test, or the last one within the limit.
func (r *run) until(ctx context.Context, limit time.Duration, passes func(*history.Objects) bool) *history.Objects {
	var state history.Objects
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		state = r.witness.State()
		return passes(&state), nil
	})
	return &state
}

// afterTheGuard has a judge decide the writes that berth has allowed. It takes only a few of a kind at a time, so that
// the other clients go on.
func (r *run) afterTheGuard(t *testing.T, judge interpose.Judge) {
	seats := map[interpose.Kind]chan struct{}{
		interpose.Delivery: make(chan struct{}, 4), interpose.Binding: make(chan struct{}, 2),
		interpose.Creation: make(chan struct{}, 1), interpose.Allocation: make(chan struct{}, 1),
	}
	t.Cleanup(r.webhook.Consult(func(ctx context.Context, w interpose.Write) bool {
		select {
		case seats[w.Kind] <- struct{}{}:
			defer func() { <-seats[w.Kind] }()
			last := r.witness.State().Revision + guardRevisions
			state := r.until(ctx, guardTime, func(s *history.Objects) bool {
				return s.Expects(w.UID, w.Node) || s.Revision > last
			})
			return !state.Expects(w.UID, w.Node) || judge(ctx, w)
		default:
			return true
		}
	}))
}

// struck counts writes by kind.
type struck map[interpose.Kind]*atomic.Int64

func newStruck() struck {
	return struck{interpose.Delivery: {}, interpose.Binding: {}, interpose.Creation: {}, interpose.Allocation: {}}
}

// awaitStruck waits until so many writes of each kind have been struck in all.
func (r *run) awaitStruck(t *testing.T, verb string, counts struck, least map[interpose.Kind]int64) {
	for kind, n := range least {
		r.witness.Await(t, string(kind)+" to be "+verb, func() error {
			return unless(counts[kind].Load() >= n, "too few were")
		})
	}
	for kind := range least {
		t.Logf("%s %s: %d", kind, verb, counts[kind].Load())
	}
}

func (r *run) denyWrites(t *testing.T) {
	quota := map[interpose.Kind]int64{interpose.Delivery: 6, interpose.Binding: 4, interpose.Allocation: 1}
	if *long {
		quota[interpose.Creation] = 2 // Nothing but time ends the reservation of a pod that was never created.
	}
	denied := newStruck()
	r.afterTheGuard(t, func(_ context.Context, w interpose.Write) bool {
		if denied[w.Kind].Load() >= quota[w.Kind] {
			return true
		}
		denied[w.Kind].Add(1)
		return false
	})
	r.awaitStruck(t, "denied", denied, quota)
	r.await(t, r.tallied("landings", 10))
}

// stallWrites lets a write go early if berth gives its room up, which is the worst moment for it to land.
func (r *run) stallWrites(t *testing.T) {
	stalled := newStruck()
	var outlasted atomic.Int64
	r.afterTheGuard(t, func(ctx context.Context, w interpose.Write) bool {
		stalled[w.Kind].Add(1)
		record := r.until(ctx, stallTime, func(s *history.Objects) bool { return !s.Expects(w.UID, w.Node) }).RecordOf(w.UID)
		if w.Kind == interpose.Delivery && ctx.Err() == nil && record != nil && record.Delivery == history.Released {
			outlasted.Add(1)
		}
		return true
	})
	r.await(t, r.tallied("landings", 30), counted("deliveries let go after their release", &outlasted, 3))
	r.awaitStruck(t, "stalled", stalled,
		map[interpose.Kind]int64{interpose.Delivery: 5, interpose.Binding: 5, interpose.Creation: 1, interpose.Allocation: 1})
}
