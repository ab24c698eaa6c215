package reports

import "time"

// StoragePath has a Storage. No shipped role may read it.
const StoragePath = prefix + "storage"

// Storage is the state of the store.
type Storage struct {
	// UsedBytes includes etcd's history. New objects are refused from LimitBytes, which is zero if the quota is unknown.
	UsedBytes  int64 `json:"usedBytes"`
	LimitBytes int64 `json:"limitBytes"`
	// RolledBack is when a replica last saw etcd go back to an older copy.
	RolledBack time.Time `json:"rolledBack,omitzero"`
}
