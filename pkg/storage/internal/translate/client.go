// Package translate is an etcd client whose revisions are resource versions.
// Kubernetes' store and watch cache run on it unchanged, and see each object
// of a transaction as a write of its own.
package translate

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/kubernetes"
	"k8s.io/apiserver/pkg/storage/etcd3"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/rv"
)

// Cache is a watch cache that a client's watches feed.
type Cache struct {
	// Tombstone makes a stored value that names the deleted object and says nothing else.
	Tombstone func(ctx context.Context, key []byte) ([]byte, error)
	// Passing hears of each run of events that a watch is about to pass on.
	Passing func([]*clientv3.Event)
}

// NewClient serves the one resource whose keys start with prefix. It shares
// raw's connection, which closing it leaves open.
//
// Given a cache, watches do not ask etcd for previous values, which cost it
// a read per event. The cache remembers them itself.
func NewClient(raw *clientv3.Client, guard format.Guard, prefix string, cache *Cache) *kubernetes.Client {
	client := clientv3.NewCtxClient(raw.Ctx())
	client.KV = etcd3.NewETCDLatencyTracker(clientv3.NewKVFromKVClient(kv{conn.NewKV(raw), guard}, nil))
	client.Lease = leases{raw.Lease}
	// A stream to itself: etcd reports progress only when every watch on a stream has caught up.
	client.Watcher = &watcher{Watcher: clientv3.NewWatcher(raw), prefix: prefix, cache: cache}
	translated := &kubernetes.Client{Client: client}
	translated.Kubernetes = translated
	return translated
}

type leases struct{ clientv3.Lease }

func (l leases) Grant(ctx context.Context, ttl int64) (*clientv3.LeaseGrantResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, conn.Timeout)
	defer cancel()
	response, err := l.Lease.Grant(ctx, ttl)
	return response, conn.APIError(ctx, err)
}

func (leases) Close() error { return nil }

// Compactor reports Raw's compacted revision as a resource version.
type Compactor struct{ Raw etcd3.Compactor }

// CompactRevision implements etcd3.Compactor.
func (c Compactor) CompactRevision() int64 { return rv.Whole(c.Raw.CompactRevision()) }
