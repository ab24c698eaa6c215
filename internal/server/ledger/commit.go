package ledger

import (
	"context"
	"slices"
	"time"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// commit writes a batch. Its requests end, or are pending again.
func (l *Ledger) commit(ctx context.Context, b *batch) error {
	if b.writes == 0 {
		for _, e := range b.entries {
			l.answer(e.request, e.tx.Events())
		}
		if len(l.pending) > 0 {
			return nil
		}
		return l.turns.giveUp(ctx)
	}
	txn := b.txn(l.view)
	markers := append(l.turns.onCommit(), marker{key: headKey})
	onStale := l.turns.onStale()
	txn.Writes, txn.OnStale = append(txn.Writes, l.view.markerWrites(ctx, markers)...), l.view.markerWrites(ctx, onStale)

	started := time.Now()
	result := l.store.Commit(ctx, txn)
	commitDuration.Observe(time.Since(started).Seconds())
	commits.WithLabelValues(result.Outcome.String()).Inc()

	if result.Outcome == storage.Committed {
		l.view.wroteMarkers(markers, result.Revision)
		l.committed(b, result)
		return nil
	}
	b.rollback()
	switch result.Outcome {
	case storage.Stale:
		l.view.wroteMarkers(onStale, result.Revision)
		return l.stale(ctx, b, txn.Guards, result.Revision)
	case storage.TooManyOps, storage.TooManyBytes:
		l.tooLarge(b, result.Outcome)
	default:
		// Should it land late it moves the head, so the next commit is stale; or it finds the head moved, and fails.
		l.unanswered = true
		l.writeFailed.Store(true)
		for _, e := range b.entries {
			l.finish(e.request, &UnavailableError{Err: result.Err})
		}
	}
	return nil
}

func (l *Ledger) committed(b *batch, result storage.Result) {
	batchSize.Observe(float64(b.writes))
	l.view.world.SetRevision(result.Revision)
	for _, e := range b.entries {
		for _, edit := range e.edits {
			l.view.wrote(edit.Key, result.Revision, edit.New == nil)
		}
	}
	for _, e := range b.entries {
		for _, edit := range e.edits {
			l.view.notify(edit)
		}
		l.answer(e.request, e.tx.Events())
	}
}

// stale catches up, and puts the batch's requests first in line to be decided again.
func (l *Ledger) stale(ctx context.Context, b *batch, guards []storage.Guard, revision int64) error {
	staleRetries.Add(float64(len(b.entries)))
	err := l.view.catchUp(ctx, revision)
	changed := map[world.Key]bool{}
	if guards[0].Revision == l.view.markers[headKey] { // Else a rival's commit explains it.
		for _, guard := range guards[1:] {
			changed[world.Key(guard.Key)] = guard.Revision != l.view.revisions[world.Key(guard.Key)]
		}
	}
	var first, last []*request
	for _, e := range b.entries {
		r := e.request
		if slices.ContainsFunc(e.tx.Reads(), func(key world.Key) bool { return changed[key] }) {
			r.conflicts++
		}
		if r.conflicts >= maxConflicts {
			last = append(last, r)
		} else {
			first = append(first, r)
		}
	}
	l.pending = slices.Concat(first, l.pending, last)
	return err
}

// tooLarge ends a lone writer. For several it lowers the limit. Those not ended are decided again.
func (l *Ledger) tooLarge(b *batch, outcome storage.Outcome) {
	var again []*request
	for _, e := range b.entries {
		if b.writers == 1 && len(e.edits) > 0 {
			l.finish(e.request, sizeError(outcome))
		} else {
			again = append(again, e.request)
		}
	}
	l.pending = append(again, l.pending...)
	switch {
	case b.writers == 1:
	case outcome == storage.TooManyOps:
		l.limits.ops = len(b.touched) * 3 / 4
	default:
		l.limits.bytes = b.bytes * 3 / 4
	}
}

func sizeError(outcome storage.Outcome) error {
	if outcome == storage.TooManyOps {
		return &TooLargeError{Flag: "--max-txn-ops"}
	}
	return &TooLargeError{Flag: "--max-request-bytes"}
}

// checkSize gives a dry run of many edits the answer that its size would get, by sending a
// transaction that cannot apply. Only etcd knows its limits.
func (l *Ledger) checkSize(ctx context.Context, r *request, tx *world.Tx) error {
	edits := tx.Edits()
	if !r.indivisible || len(edits) < 2 {
		return nil
	}
	e, err := l.encode(ctx, r, tx, edits)
	if err != nil {
		return err
	}
	b := newBatch()
	b.add(e, l.limits)
	txn := b.txn(l.view)
	txn.Guards[0].Revision = -1
	txn.Writes = append(txn.Writes, l.view.markerWrites(ctx, []marker{{key: headKey}})...)
	if outcome := l.store.Commit(ctx, txn).Outcome; outcome == storage.TooManyOps || outcome == storage.TooManyBytes {
		return sizeError(outcome)
	}
	return nil
}
