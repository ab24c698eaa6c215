package storage

import (
	"context"

	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/pkg/storage/internal/janitor"
	"berth.dev/berth/pkg/storage/internal/space"
)

// FullPercent is the part of etcd's quota from which new objects are refused.
const FullPercent = space.FullAt

// Usage is the bytes that etcd has in use, history included, and its quota. The quota is zero if etcd does not say.
func (b *Backend) Usage() (used, quota int64) { return b.space.Usage() }

// Full reports whether the room that is left is kept for renewals and deletions.
func (b *Backend) Full() bool { return b.space.Full() }

// Reserve keeps room for a write that adds so many bytes to the live data, until release is called. It calls size only
// if that could matter. If storage is too full, the error is an API status.
func (b *Backend) Reserve(size func() int) (release func(), err error) { return b.space.Reserve(size) }

func (b *Backend) startUpkeep(config Config) {
	ctx, cancel := context.WithCancel(context.Background())
	var running wait.Group
	running.StartWithContext(ctx, b.space.Run)
	stopJanitor := func() {}
	// The embedded etcd has a janitor of its own.
	if config.Embedded == nil && (config.Maintain || config.CompactionInterval > 0) {
		stopJanitor = (&janitor.Janitor{
			Client: b.client, MinFreeBytes: janitor.MinFreeBytes, Lock: b.prefix + "/janitor", OnlyWhenFull: !config.Maintain,
		}).Start(janitor.CheckEvery)
	}
	b.stopUpkeep = func() {
		cancel()
		stopJanitor()
		running.Wait()
	}
}
