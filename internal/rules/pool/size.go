package pool

import (
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 5 * time.Minute
)

// backoff counts at most one failure, or one success, among the members made since the last failure.
func backoff(tx *world.Tx, pool *api.Pool) *api.CreationBackoff {
	x := indexOf(tx.World, pool.Name)
	var last api.CreationBackoff
	if pool.Status.Backoff != nil {
		last = *pool.Status.Backoff
	}
	if last.Failures > 0 && x.newestWorking > last.Sequence {
		return &api.CreationBackoff{Until: *tx.Stamp(), Sequence: last.Sequence}
	}
	if newest, _ := x.brokenBeforeUse.Max(); newest <= last.Sequence {
		return pool.Status.Backoff
	}
	delay := min(firstBackoff<<min(max(last.Failures, 0), 16), maxBackoff)
	return &api.CreationBackoff{
		Failures: last.Failures + 1, Until: metav1.NewTime(tx.Stamp().Add(delay)), Sequence: tx.Sequence(),
	}
}

// countFailure brings a pool's backoff up to date, for a Broken member that may go before the pool's next sync.
func countFailure(tx *world.Tx, pool *api.Pool) {
	next := *pool
	if next.Status.Backoff = backoff(tx, pool); next.Status.Backoff != pool.Status.Backoff {
		tx.Put(&next)
	}
}

func backingOff(tx *world.Tx, pool *api.Pool) bool {
	return failing(pool) && tx.Now.Before(pool.Status.Backoff.Until.Time)
}

// resize creates or trims some spare members, and says what keeps the pool from its size.
// It trims none that is kept for a waiter.
func resize(tx *world.Tx, pool *api.Pool) *world.Problem {
	x, missing := indexOf(tx.World, pool.Name), 0
	if pool.Spec.Size != nil {
		missing = int(*pool.Spec.Size) + x.demand - (int(x.spare) - x.aside)
		spares := &trimmer{x: x}
		if replaces(pool) && pool.DeletionTimestamp == nil {
			missing = rollOut(tx, pool, spares, missing)
		}
		// Free members that suit no waiting claim count as spares, but must not keep those claims waiting for ever.
		starved := pool.Spec.BindingMode != api.BindWaitForHost && x.demand > int(x.kept.GetCardinality())-x.aside &&
			int(x.open.GetCardinality()) > int(*pool.Spec.Size) && !spares.keepOneCurrent()
		if starved && x.belowMaxSize() <= 0 && x.terminating == 0 {
			missing = min(missing, -1)
		}
		if spares.trim(tx, -missing); starved {
			missing = max(missing, 1)
		}
	}
	switch {
	case pool.DeletionTimestamp != nil:
		return &world.Problem{Reason: "Terminating", Message: poolStays}
	case missing <= 0:
		return nil
	}
	if trouble := cannotCreate(tx, pool); trouble != nil {
		return trouble
	}
	for made, wanted := 0, min(missing, x.room(tx)); made < wanted && !stepIsFull(tx, made); made++ {
		tx.Put(fromTemplate(tx, pool))
	}
	return nil
}

func cannotCreate(tx *world.Tx, pool *api.Pool) *world.Problem {
	switch {
	case tx.Full:
		return &world.Problem{Reason: "StorageFull", Message: "the pool is short of spare members, but storage is too full"}
	case indexOf(tx.World, pool.Name).belowMaxSize() <= 0:
		return &world.Problem{
			Reason:  reasonMaxSize,
			Message: fmt.Sprintf("the pool is short of spare members, but has reached its maxSize of %d", *pool.Spec.MaxSize),
		}
	case backingOff(tx, pool):
		return &world.Problem{
			Reason: "BackingOff",
			Message: "new members keep breaking, so the next are created at " +
				pool.Status.Backoff.Until.UTC().Format(time.RFC3339),
		}
	}
	return nil
}

const reasonMaxSize = "MaxSizeReached"

// trimmer picks among the spare members that the server made, beginning with those that a claim would get last.
type trimmer struct {
	x *poolIndex
	// saved is a spare that it leaves alone, or nil.
	saved *entry
}

// keepOneCurrent saves one spare of the present template from trimming, and reports whether there is one.
func (t *trimmer) keepOneCurrent() bool {
	for _, e := range t.last(1, false) {
		t.saved = e
	}
	return t.saved != nil
}

func (t *trimmer) outdated(n int) []*entry { return t.last(n, true) }

func (t *trimmer) last(n int, old bool) []*entry {
	var found []*entry
	for hash, tree := range t.x.trimmable {
		if hash != "" && old == (hash == t.x.hash) {
			continue
		}
		enough := len(found) + n
		tree.Descend(func(e *entry) bool {
			if len(found) < enough && e != t.saved && t.x.outdated(e.member) == old {
				found = append(found, e)
			}
			return len(found) < enough
		})
	}
	slices.SortFunc(found, func(a, b *entry) int { return b.rank.compare(&a.rank) })
	return found[:min(len(found), n)]
}

// trim removes up to n of them, the outdated ones first.
func (t *trimmer) trim(tx *world.Tx, n int) {
	if n = min(n, stepObjects); n <= 0 {
		return
	}
	surplus := t.outdated(n)
	for removed, it := range append(surplus, t.last(n-len(surplus), false)...) {
		if stepIsFull(tx, removed) {
			return
		}
		tx.NeedCurrent()
		world.Remove(tx, withFinalizers(tx, it.member))
	}
}

// belowMaxSize is how many more members the pool's maxSize allows.
func (x *poolIndex) belowMaxSize() int {
	if x.pool.Spec.MaxSize == nil {
		return math.MaxInt
	}
	return int(*x.pool.Spec.MaxSize) - len(x.members)
}

// room is how many more members the server may create.
func (x *poolIndex) room(tx *world.Tx) int {
	if tx.Full {
		return 0
	}
	return x.belowMaxSize()
}
