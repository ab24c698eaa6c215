package fit

import (
	"cmp"
	"time"

	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/upgrade"
	"berth.dev/berth/internal/rules/world"
)

// Sync does the next thing that an object's state calls for, if anything. Each edit may call for more.
// It returns when it must run again even if nothing changes, or the zero time for never.
func Sync(tx *world.Tx, key world.Key) time.Time {
	if upgrade.Needs(world.Get[world.Object](tx.World, key)) {
		upgrade.Rewrite(tx, key)
		return time.Time{}
	}
	switch key.Resource {
	case world.ForeignVictims:
		record.ForgetVictims(tx, key)
		return time.Time{}
	case world.Allocations, world.Hosts:
		return time.Time{}
	case world.Pods:
		return host.Evict(tx, key)
	}
	return pool.Sync(tx, key)
}

// Incomplete returns an error while the world may lack something that a pod holds, so that none may be placed.
func Incomplete(w *world.World) error { return cmp.Or(upgrade.Unfinished(w), reservation.Behind(w)) }
