package work

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestStuckLanesLeaveAnotherItsWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck, done atomic.Int64
		release := make(chan struct{})
		lanes := &Lanes[int, int]{Of: func(key int) int { return key / 100 }, Width: 4, Shared: 5}
		lanes.Loop = Loop[int]{Queue: NewQueue[int](), Look: func(_ context.Context, key int) error {
			if key < 300 {
				stuck.Add(1)
				<-release
			}
			done.Add(1)
			return nil
		}}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go lanes.Run(ctx)
		for key := range 400 {
			lanes.Queue.Add(key)
		}
		if synctest.Wait(); stuck.Load() != 3+5 || done.Load() != 100 {
			t.Errorf("%d looks are stuck and %d done", stuck.Load(), done.Load())
		}
		close(release)
		if synctest.Wait(); done.Load() != 400 || len(lanes.lanes) != 0 || lanes.extra != 0 {
			t.Errorf("%d looks are done, and %d lanes are left", done.Load(), len(lanes.lanes))
		}
	})
}
