package fit

import "time"

// Sync does the next thing that an object's state calls for, if anything. Each edit may call for more.
// It returns when it must run again even if nothing changes, or the zero time for never.
func Sync(tx *Tx, key Key) time.Time {
	switch key.Resource {
	case Hosts:
		reportHost(tx, key.Name)
	case Members:
		syncMember(tx, key.Name)
	case Pods:
		return evict(tx, key)
	case Claims:
		return syncClaim(tx, key)
	case Pools:
		return syncPool(tx, key.Name)
	}
	return time.Time{}
}
