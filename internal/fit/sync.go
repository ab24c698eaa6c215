package fit

import (
	"time"

	"berth.dev/berth/internal/fit/host"
	"berth.dev/berth/internal/pool"
	"berth.dev/berth/internal/world"
)

// Sync does the next thing that an object's state calls for, if anything. Each edit may call for more.
// It returns when it must run again even if nothing changes, or the zero time for never.
func Sync(tx *world.Tx, key world.Key) time.Time {
	switch key.Resource {
	case world.Hosts:
		host.Report(tx, key.Name)
		return time.Time{}
	case world.Pods:
		return host.Evict(tx, key)
	}
	return pool.Sync(tx, key)
}
