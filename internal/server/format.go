package server

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"berth.dev/berth/pkg/storage"
)

const formatPoll = time.Second

// formatGuard notices that another release has raised the storage format under this server, or that the data was
// replaced.
type formatGuard struct{ failure atomic.Pointer[error] }

// run calls stop if the data becomes unreadable before ctx ends.
func (g *formatGuard) run(ctx context.Context, backend *storage.Backend, stop func()) {
	rolledBack := backend.RolledBack()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(formatPoll):
		case <-rolledBack:
			rolledBack = nil
		}
		if err := backend.CheckFormat(ctx); err != nil {
			g.failure.Store(new(fmt.Errorf("stopping: %w", err)))
			stop()
			return
		}
	}
}

// err never waits for etcd, so that a probe can rely on it during an outage.
func (g *formatGuard) err() error {
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
