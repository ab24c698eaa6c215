package ledger

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

const (
	// turnTimeout is how long a replica waits for others before it ends their turns.
	turnTimeout = 500 * time.Millisecond
	// rivalMemory is how long after the last sign of another replica a stale commit still queues for a turn.
	rivalMemory = 10 * time.Second
)

// turns makes replicas that keep spoiling each other's commits go one after another. Without it the last
// winner, whose view is fresh, would keep winning. It is advice: no promise rests on it.
//
// A replica queues by writing a marker, as part of a commit that fails or of one that others wait behind,
// so queueing costs no round trip. The markers' revisions give the order.
type turns struct {
	view *view
	mine world.Key
	// overdue are the turns that this replica has waited out, with their revisions. Its next commit deletes them.
	overdue map[world.Key]int64
}

func newTurns(v *view) *turns {
	mine := world.Key{Resource: markerResource, Name: "turn-" + string(uuid.NewUUID())}
	return &turns{view: v, mine: mine, overdue: map[world.Key]int64{}}
}

func (t *turns) holding() bool {
	revision, queued := t.view.markers[t.mine]
	return queued && t.overdue[t.mine] != revision
}

// forget leaves this replica's turn to time out, when etcd cannot be told.
func (t *turns) forget() {
	if t.holding() {
		t.overdue[t.mine] = t.view.markers[t.mine]
	}
}

// queued lists the other replicas' live turns from up to a revision.
func (t *turns) queued(upTo int64) []world.Key {
	var keys []world.Key
	for key, revision := range t.view.markers {
		if key != headKey && key != t.mine && revision <= upTo && t.overdue[key] != revision {
			keys = append(keys, key)
		}
	}
	return keys
}

// await follows storage until the replicas that queued earlier have had their turns.
func (t *turns) await(ctx context.Context) {
	v := t.view
	v.drain(ctx)
	upTo := v.world.Revision()
	if t.holding() {
		upTo = v.markers[t.mine]
	}
	if t.queued(upTo) == nil {
		return
	}
	timeout := time.After(turnTimeout)
	for v.loaded && t.queued(upTo) != nil {
		select {
		case <-ctx.Done():
			return
		case update, ok := <-v.updates:
			v.receive(ctx, update, ok)
		case <-timeout:
			for _, key := range t.queued(upTo) {
				t.overdue[key] = v.markers[key]
			}
		}
	}
}

// onCommit ends this replica's turn, or moves it to the back if others are waiting, and ends overdue ones.
func (t *turns) onCommit() []marker {
	var markers []marker
	for key, revision := range t.overdue {
		if t.view.markers[key] != revision {
			delete(t.overdue, key)
		} else if key != t.mine {
			markers = append(markers, marker{key: key, deleted: true})
		}
	}
	if t.queued(t.view.world.Revision()) != nil {
		return append(markers, marker{key: t.mine})
	}
	if _, queued := t.view.markers[t.mine]; queued {
		return append(markers, marker{key: t.mine, deleted: true})
	}
	return markers
}

// onStale queues, if there is anyone to queue behind.
func (t *turns) onStale() []marker {
	if t.holding() || time.Since(t.view.rivalSeen) > rivalMemory {
		return nil
	}
	return []marker{{key: t.mine}}
}

// giveUp ends a turn for which there is no use.
func (t *turns) giveUp(ctx context.Context) error {
	if !t.holding() {
		return nil
	}
	markers := []marker{{key: t.mine, deleted: true}}
	result := t.view.store.Commit(ctx, storage.Txn{Writes: t.view.markerWrites(ctx, markers)})
	if result.Outcome != storage.Committed {
		return result.Err
	}
	t.view.wroteMarkers(markers, result.Revision)
	return nil
}

// marker is a write to the head or a turn.
type marker struct {
	key     world.Key
	deleted bool
}

func (v *view) markerWrites(ctx context.Context, markers []marker) []storage.Write {
	writes := make([]storage.Write, len(markers))
	for i, m := range markers {
		if m.deleted {
			writes[i] = v.store.Delete(storage.Key(m.key))
		} else {
			writes[i], _ = v.store.Put(ctx, storage.Key(m.key), nil) // There is nothing to encode.
		}
	}
	return writes
}

func (v *view) wroteMarkers(markers []marker, revision int64) {
	for _, m := range markers {
		v.wrote(m.key, revision, m.deleted)
	}
}
