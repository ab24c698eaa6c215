package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// view is storage as of the revision followed, plus this replica's later commits.
type view struct {
	store     Store
	world     *world.World
	observers []Observer
	watchdog  *watchdog

	loaded   bool
	loadedAt time.Time
	// revisions has the mod revision of each object, and markers that of the head and of each turn.
	revisions, markers map[world.Key]int64
	unreadable         map[world.Key]error
	followed           int64
	// ahead has the keys that this replica wrote after the revision followed. Older news of them is ignored.
	ahead map[world.Key]int64
	// rivalSeen is when another replica was last seen to commit, or to want to.
	rivalSeen time.Time

	// updates is closed when history is lost.
	updates <-chan storage.Update
	// backlog has room for the bytes of the updates that wait.
	backlog       *semaphore.Weighted
	stopFollowing func()
}

const markerResource = "ledger"

var headKey = world.Key{Resource: markerResource, Name: "head"}

func newView(store Store) *view {
	return &view{store: store, world: world.New(), watchdog: newWatchdog(), stopFollowing: func() {}}
}

// load brings the world to a fresh snapshot in place, so that what it holds besides stored objects is kept.
func (v *view) load(ctx context.Context) error {
	v.stopFollowing()
	v.revisions, v.markers, v.ahead, v.unreadable = map[world.Key]int64{}, map[world.Key]int64{}, map[world.Key]int64{},
		map[world.Key]error{}
	revision, err := v.store.Load(ctx, func(change storage.Change) error {
		v.notify(v.apply(ctx, change))
		return nil
	})
	if err != nil {
		return err
	}
	for key := range v.world.All() {
		if v.revisions[key] == 0 {
			v.notify(v.set(key, nil))
		}
	}
	v.followed, v.loaded, v.loadedAt, v.rivalSeen = revision, true, time.Now(), time.Time{}
	v.world.SetRevision(revision)
	reservation.Loaded(v.world)
	v.world.SetLeastToken(storage.TokenAt(v.loadedAt))

	ctx, v.stopFollowing = context.WithCancel(ctx)
	updates := make(chan storage.Update, 256)
	v.updates, v.backlog = updates, semaphore.NewWeighted(backlogBytes)
	go follow(ctx, v.store, revision, updates, v.backlog)
	return nil
}

const (
	refollowPause = 50 * time.Millisecond
	backlogBytes  = 64 << 20
)

func weigh(update storage.Update) int64 { return min(update.Size(), backlogBytes) }

func follow(ctx context.Context, store Store, after int64, updates chan<- storage.Update, backlog *semaphore.Weighted) {
	defer close(updates)
	for {
		err := store.Follow(ctx, after, func(update storage.Update) {
			if after = update.Revision; backlog.Acquire(ctx, weigh(update)) != nil {
				return
			}
			select {
			case updates <- update:
			case <-ctx.Done():
			}
		})
		if errors.Is(err, storage.ErrCompacted) {
			klog.InfoS("Loading the ledger's view again", "reason", err)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(refollowPause):
			klog.V(2).InfoS("Resuming the ledger's watch", "reason", err)
		}
	}
}

// receive takes what was read from updates.
func (v *view) receive(ctx context.Context, update storage.Update, ok bool) {
	if !ok {
		v.loaded = false
		return
	}
	defer v.backlog.Release(weigh(update))
	var edits []world.Edit
	for i, change := range update.Changes {
		key := world.Key(change.Key)
		written, mine := v.ahead[key]
		if !mine || change.Revision > written {
			edits = append(edits, v.apply(ctx, change))
		}
		if mine && change.Revision >= written {
			delete(v.ahead, key)
		}
		// Observers hear of a transaction once the world has all of it, as they do on the replica that made it.
		if i+1 == len(update.Changes) || update.Changes[i+1].Revision != change.Revision {
			for _, edit := range edits {
				v.notify(edit)
			}
			edits = edits[:0]
		}
	}
	v.followed = max(v.followed, update.Revision)
	v.world.SetRevision(max(v.world.Revision(), v.followed))
}

// apply gives an empty edit if the world stays as it is.
func (v *view) apply(ctx context.Context, change storage.Change) world.Edit {
	key := world.Key(change.Key)
	v.setRevision(key, change.Revision, change.Deleted)
	if key.Resource == markerResource {
		v.rivalSeen = time.Now()
		return world.Edit{}
	}
	delete(v.unreadable, key)
	decoded, err := change.Object(ctx)
	obj, _ := decoded.(world.Object)
	if obj != nil && (obj.GetName() != key.Name || obj.GetNamespace() != key.Namespace) {
		err = fmt.Errorf("%s %s/%s holds an object of another name", key.Resource, key.Namespace, key.Name)
	}
	if err != nil {
		klog.ErrorS(err, "Commits are stopped until this object in etcd is repaired or deleted")
		v.unreadable[key] = err
		return world.Edit{}
	}
	return v.set(key, obj)
}

func (v *view) set(key world.Key, obj world.Object) world.Edit {
	return world.Edit{Key: key, Old: v.world.Set(key, obj), New: obj}
}

func (v *view) notify(change world.Edit) {
	if change.Old == nil && change.New == nil {
		return
	}
	v.watchdog.time(func() {
		reservation.Stored(v.world, change)
		for _, observe := range v.observers {
			observe(v.world, change)
		}
	})
}

func (v *view) setRevision(key world.Key, revision int64, deleted bool) {
	revisions := v.revisions
	if key.Resource == markerResource {
		revisions = v.markers
	}
	if deleted {
		delete(revisions, key)
		return
	}
	revisions[key] = revision
}

// wrote notes this replica's own write, ahead of the watch.
func (v *view) wrote(key world.Key, revision int64, deleted bool) {
	v.setRevision(key, revision, deleted)
	v.ahead[key] = revision
}

// whole returns an error if an object could not be read. What it holds is then unknown, so no decision is safe.
func (v *view) whole() error {
	for _, err := range v.unreadable {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return nil
}
