package pool

import (
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// rollOut corrects how many spares are missing, so that one outdated spare at a time is replaced.
func rollOut(tx *world.Tx, pool *api.Pool, spares *trimmer, missing int) int {
	x := spares.x
	done := spares.outdated(1) == nil
	if (missing > 0 || !done) && x.belowMaxSize() <= 0 && x.terminating == 0 {
		dropFailure(tx, x)
	}
	if done {
		return missing
	}
	// The worst of the new spares is the last. Until it works, the old one that it replaces stays.
	unready := false
	if current := x.trimmable[x.hash]; current != nil {
		current.Descend(func(it *entry) bool {
			unready = it.member.Status.State == api.MemberInstalling
			return !unready && !it.free()
		})
	}
	switch {
	case missing < 0 && unready:
		return missing + 1
	case missing < 0 || unready:
		return missing
	case x.belowMaxSize() > 0:
		return max(missing, 1)
	case x.terminating == 0 && !x.templateBreaks(pool):
		return -1 // There is no room for the new member beside the old.
	}
	return missing
}

// dropFailure removes one member that an earlier template broke, so that trying the next costs no member that works.
func dropFailure(tx *world.Tx, x *poolIndex) {
	for hash, names := range x.failed {
		if hash == x.hash {
			continue
		}
		for name := range names {
			if member := x.members[name].member; disposable(member) && x.outdated(member) {
				tx.NeedCurrent()
				world.Remove(tx, withFinalizers(tx, member))
				return
			}
		}
	}
}

// failing reports whether a new member has broken, and none has worked since.
func failing(pool *api.Pool) bool {
	return pool.Status.Backoff != nil && pool.Status.Backoff.Failures > 0
}

// templateBreaks is failing for the present template: an earlier one's failures say nothing about its correction.
func (x *poolIndex) templateBreaks(pool *api.Pool) bool {
	return failing(pool) && len(x.failed[x.hash]) > 0
}
