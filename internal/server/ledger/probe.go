package ledger

import (
	"context"
	"errors"
	"time"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// Probe returns an error unless the committer takes a request, and brings its view up to date for it. After a write
// that etcd did not take it is ProbeCommit, since an etcd that is full still serves reads.
func (l *Ledger) Probe(ctx context.Context) error {
	if l.writeFailed.Load() {
		return l.ProbeCommit(ctx)
	}
	return l.probeView(ctx)
}

func (l *Ledger) probeView(ctx context.Context) error {
	_, err := Decide(ctx, l, Options{Background: true, current: true}, func(*world.Tx) struct{} { return struct{}{} })
	return l.probed(ctx, err)
}

// ProbeCommit is Probe that also has etcd take a write. It is one that cannot apply, which a full etcd refuses too.
func (l *Ledger) ProbeCommit(ctx context.Context) error {
	head := storage.Key(headKey)
	write, _ := l.store.Put(ctx, head, nil) // There is nothing to encode.
	txn := storage.Txn{Guards: []storage.Guard{{Key: head, Revision: -1}}, Writes: []storage.Write{write}}
	result := l.store.Commit(ctx, txn)
	if l.writeFailed.Store(result.Outcome != storage.Stale); result.Outcome != storage.Stale {
		return l.probed(ctx, result.Err)
	}
	return l.probeView(ctx)
}

func (l *Ledger) probed(ctx context.Context, err error) error {
	switch {
	case err == nil:
		l.stalled.Store(nil)
	case !errors.Is(ctx.Err(), context.Canceled):
		l.stalled.CompareAndSwap(nil, new(time.Now()))
	}
	return err
}

// StalledFor is how long every probe has failed. A replica that serves is probed all the time, for its leases.
func (l *Ledger) StalledFor() time.Duration {
	if since := l.stalled.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}
