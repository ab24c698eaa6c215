package ledger

import (
	"context"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// Probe returns an error unless the committer takes a request, and brings its view up to date for it.
func (l *Ledger) Probe(ctx context.Context) error {
	_, err := Decide(ctx, l, Options{Background: true, current: true}, func(*world.Tx) struct{} { return struct{}{} })
	return err
}

// ProbeCommit is Probe that also has etcd take a write. It is one that cannot apply, which a full etcd refuses too.
func (l *Ledger) ProbeCommit(ctx context.Context) error {
	head := storage.Key(headKey)
	write, _ := l.store.Put(ctx, head, nil) // There is nothing to encode.
	txn := storage.Txn{Guards: []storage.Guard{{Key: head, Revision: -1}}, Writes: []storage.Write{write}}
	if result := l.store.Commit(ctx, txn); result.Outcome != storage.Stale {
		return result.Err
	}
	return l.Probe(ctx)
}
