package ledger

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
)

// round answers the pending requests that need no write, and commits one batch of the others.
func (l *Ledger) round(ctx context.Context) {
	l.turns.await(ctx)
	l.collect()
	l.view.drain(ctx)
	l.pending = slices.DeleteFunc(l.pending, l.abandoned)

	err := l.prepare(ctx)
	if err == nil {
		l.lanes.newRound()
		l.pending = slices.DeleteFunc(l.pending, func(r *request) bool {
			return r.answersOnly && l.lanes.open(r.Lane) && l.answerAlone(ctx, r)
		})
		// A stream of questions must not keep its lane from writing.
		l.lanes.newRound()
		err = l.commit(ctx, l.fill(ctx))
	}
	l.checkHealth()
	if err == nil || errors.Is(err, errViewLost) {
		return
	}
	l.unanswered = true
	l.turns.forget()
	l.failPending(err)
}

func (l *Ledger) abandoned(r *request) bool {
	if r.ctx.Err() == nil {
		return false
	}
	l.finish(r, &UnavailableError{Err: context.Cause(r.ctx)})
	return true
}

// prepare makes the view as current as the pending requests need, with at most one read for all of them.
func (l *Ledger) prepare(ctx context.Context) error {
	switch {
	case !l.view.loaded:
		return errViewLost
	case l.unanswered || slices.ContainsFunc(l.pending, func(r *request) bool { return r.wantsCurrent && !r.isCurrent }):
		if err := l.view.makeCurrent(ctx); err != nil {
			return err
		}
		l.unanswered = false
		for _, r := range l.pending {
			r.isCurrent = true
		}
	case slices.ContainsFunc(l.pending, func(r *request) bool { return r.answersOnly }):
		// With a commit applied ahead of the watch, the view is not storage as it was at any one moment.
		if err := l.view.catchUp(ctx, l.view.world.Revision()); err != nil {
			return err
		}
	}
	if l.view.whole() != nil {
		return errUnreadable
	}
	return nil
}

// answerAlone ends a request that stores nothing. Refusals are given only here, from a view that is current
// and holds no undecided edits, so each was true at one revision during the call.
func (l *Ledger) answerAlone(ctx context.Context, r *request) (ended bool) {
	tx, err := l.decide(r)
	if err == nil && tx.Yielded() {
		tx.Rollback()
		return false
	}
	if err == nil && r.DryRun {
		err = l.checkSize(ctx, r, tx)
	}
	r.answersOnly = len(tx.Edits()) == 0 || r.DryRun
	events := tx.Events()
	tx.Rollback()
	switch {
	case err != nil:
		l.finish(r, err)
	case r.answersOnly:
		l.answer(r, events)
	default:
		return false
	}
	return true
}

// decide runs a request's rule. A rule that panics fails its own request alone.
func (l *Ledger) decide(r *request) (tx *world.Tx, err error) {
	tx = l.view.world.Begin(time.Now())
	tx.ClusterNow, tx.Full = l.clusterNow(), l.store.Full()
	if r.Lane == BindingLane || r.Lane == screeningLane {
		if err := fit.Incomplete(tx.World); err != nil {
			return tx, &UnavailableError{Err: err}
		}
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the decision failed: %v", p)
			klog.ErrorS(err, "A rule panicked", "stack", string(debug.Stack()))
		}
	}()
	if l.lanes.spend(r.Lane, l.view.watchdog.time(func() { r.rule(tx) })); tx.Yielded() {
		l.lanes.close(r.Lane)
	}
	return tx, nil
}

// maxConflicts is how often a request's own objects may spoil a batch before it is retried alone.
const maxConflicts = 2

// fill decides pending requests in order until the batch is full. Those that must wait stay pending, in order.
func (l *Ledger) fill(ctx context.Context) *batch {
	b := newBatch()
	full := false
	l.pending = slices.DeleteFunc(l.pending, func(r *request) (taken bool) {
		alone := r.conflicts >= maxConflicts
		if full || alone && b.writers > 0 || r.answersOnly || !l.lanes.open(r.Lane) {
			return false
		}
		taken, full = l.offer(ctx, b, r)
		full = full || alone && taken
		return taken
	})
	return b
}

// offer decides a request and adds it to the batch, or ends it, or leaves it for the next round.
func (l *Ledger) offer(ctx context.Context, b *batch, r *request) (taken, full bool) {
	tx, err := l.decide(r)
	if err != nil {
		tx.Rollback()
		l.finish(r, err)
		return true, false
	}
	if tx.Yielded() {
		tx.Rollback()
		return false, false
	}
	edits := tx.Edits()
	r.answersOnly = len(edits) == 0 && !r.Background
	r.wantsCurrent = r.wantsCurrent || r.answersOnly || tx.NeedsCurrent()
	if r.answersOnly || r.wantsCurrent && !r.isCurrent || b.overlaps(edits) {
		tx.Rollback()
		return false, false
	}
	e, err := l.encode(ctx, r, tx, edits)
	if err != nil {
		tx.Rollback()
		l.finish(r, err)
		return true, false
	}
	if !b.add(e, l.limits) {
		tx.Rollback()
		return false, true
	}
	return true, false
}
