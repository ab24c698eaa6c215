// Package storagereport is what a server tells doctor of its storage.
package storagereport

import (
	"time"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Path is under berth's API, which is all that an aggregator passes on. No shipped role may read it.
var Path = "/apis/" + api.SchemeGroupVersion.String() + "/storage"

// Report is the state of the store.
type Report struct {
	// UsedBytes includes etcd's history. New objects are refused from LimitBytes, which is zero if the quota is unknown.
	UsedBytes  int64 `json:"usedBytes"`
	LimitBytes int64 `json:"limitBytes"`
	// RolledBack is when a replica last saw etcd go back to an older copy.
	RolledBack time.Time `json:"rolledBack,omitzero"`
}
