package ledger

import (
	"context"
	"errors"
	"time"
)

const (
	// catchUpTimeout is how long the watch may make no headway.
	catchUpTimeout = 5 * time.Second
	// A watch says nothing of revisions outside its range unless asked, and etcd drops some such requests.
	firstProgressPause = 2 * time.Millisecond
	maxProgressPause   = 50 * time.Millisecond
)

var (
	errViewLost   = errors.New("the view must be loaded again")
	errWatchStuck = errors.New("etcd's watch is not keeping up")
)

// drain applies the updates that have already come.
func (v *view) drain(ctx context.Context) {
	for range len(v.updates) {
		update, ok := <-v.updates
		v.receive(ctx, update, ok)
	}
}

// makeCurrent brings in every write that was acknowledged before the call.
func (v *view) makeCurrent(ctx context.Context) error {
	revision, err := v.store.Revision(ctx)
	if err != nil {
		return err
	}
	return v.catchUp(ctx, revision)
}

// catchUp follows storage to a revision that etcd has just reported as its newest.
func (v *view) catchUp(ctx context.Context, revision int64) error {
	if revision < v.world.Revision() {
		v.loaded = false // etcd was restored from a backup.
	}
	pause, headway := firstProgressPause, time.Now()
	ask := time.NewTimer(pause)
	defer ask.Stop()
	for v.loaded && v.followed < revision {
		select {
		case <-ctx.Done():
			return errStopped
		case update, ok := <-v.updates:
			if update.Revision > v.followed {
				headway = time.Now()
			}
			v.receive(ctx, update, ok)
		case <-ask.C:
			if time.Since(headway) > catchUpTimeout && len(v.updates) == 0 {
				return errWatchStuck
			}
			if err := v.store.RequestProgress(ctx); err != nil {
				return err
			}
			pause = min(2*pause, maxProgressPause)
			ask.Reset(pause)
		}
	}
	if !v.loaded {
		return errViewLost
	}
	return nil
}
