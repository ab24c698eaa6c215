package ledger

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// limits bound a batch of several requests. They shrink to what the etcd at hand has shown that it takes.
type limits struct{ ops, bytes int }

// defaultLimits keep one commit from holding up the next for long. A single request may exceed them.
var defaultLimits = limits{ops: 2048, bytes: 1 << 20}

// entry is a decided request.
type entry struct {
	request *request
	tx      *world.Tx
	edits   []world.Edit
	writes  []storage.Write // one per edit, and then one for each object that was appended
	bytes   int
}

// encodeChunk is how many edits are worth another goroutine.
const encodeChunk = 16

// encode spreads a large request over the cores, because encoding is half of the committer's own work.
func (l *Ledger) encode(ctx context.Context, r *request, tx *world.Tx, edits []world.Edit) (entry, error) {
	e := entry{request: r, tx: tx, edits: edits}
	edits = append(slices.Clip(edits), tx.Appended()...)
	e.writes = make([]storage.Write, len(edits))
	encodeFrom := func(first int) (err error) {
		for i := first; i < min(first+encodeChunk, len(edits)) && err == nil; i++ {
			if key := storage.Key(edits[i].Key); edits[i].New == nil {
				e.writes[i] = l.store.Delete(key)
			} else {
				e.writes[i], err = l.store.Put(ctx, key, edits[i].New)
			}
		}
		return err
	}
	var others errgroup.Group
	for first := encodeChunk; first < len(edits); first += encodeChunk {
		others.Go(func() error { return encodeFrom(first) })
	}
	if err := cmp.Or(encodeFrom(0), others.Wait()); err != nil {
		return entry{}, err
	}
	for _, write := range e.writes {
		e.bytes += write.Size()
	}
	return e, nil
}

// batch is requests whose edits are in the world and not yet in storage. They share one fate.
type batch struct {
	entries []entry
	// touched has each key that was read, and is true for those that were also edited.
	touched map[world.Key]bool
	// writers counts the entries that have edits.
	writers, writes, bytes int
}

func newBatch() *batch { return &batch{touched: map[world.Key]bool{}} }

// overlaps reports whether the batch has already edited one of the same keys.
// Each state of an object must reach its watchers.
func (b *batch) overlaps(edits []world.Edit) bool {
	return slices.ContainsFunc(edits, func(edit world.Edit) bool { return b.touched[edit.Key] })
}

// add always takes the first writer, and any other only within the limits.
func (b *batch) add(e entry, within limits) bool {
	if len(e.edits) == 0 {
		b.entries = append(b.entries, e) // It has nothing to guard.
		return true
	}
	if b.writers > 0 && (len(b.touched)+len(e.tx.Reads()) > within.ops || b.bytes+e.bytes > within.bytes) {
		return false
	}
	b.entries = append(b.entries, e)
	b.writers++
	for _, key := range e.tx.Reads() {
		if !b.touched[key] {
			b.touched[key] = false
		}
	}
	for _, edit := range e.edits {
		b.touched[edit.Key] = true
	}
	b.writes += len(e.writes)
	b.bytes += e.bytes
	return true
}

// txn compares the head and all that was read. The writes are in the order of the entries and their edits.
func (b *batch) txn(v *view) storage.Txn {
	txn := storage.Txn{Guards: make([]storage.Guard, 0, 1+len(b.touched)), Writes: make([]storage.Write, 0, b.writes+2)}
	txn.Guards = append(txn.Guards, storage.Guard{Key: storage.Key(headKey), Revision: v.markers[headKey]})
	for key := range b.touched {
		txn.Guards = append(txn.Guards, storage.Guard{Key: storage.Key(key), Revision: v.revisions[key]})
	}
	for _, e := range b.entries {
		txn.Writes = append(txn.Writes, e.writes...)
	}
	return txn
}

func (b *batch) rollback() {
	for _, e := range slices.Backward(b.entries) {
		e.tx.Rollback()
	}
}
