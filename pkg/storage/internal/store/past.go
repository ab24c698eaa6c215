package store

import (
	"context"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// pastWatches refuses to resume a watch from a version that etcd has not reached, which can only be that of a store
// that was lost. The cache would take the watch and keep it silent.
type pastWatches struct {
	storage.Interface
	cache *cacher.Cacher
}

func (s pastWatches) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	from, _ := strconv.ParseInt(opts.ResourceVersion, 10, 64)
	if opts.SendInitialEvents == nil && from > 0 && s.cache.Ready() && s.unreached(ctx, rv.Revision(from)) {
		// Clients expect to hear of this in an event.
		events := make(chan watch.Event, 1)
		events <- watch.Event{Type: watch.Error, Object: statusOf(apierrors.NewResourceExpired(
			"resourceVersion " + opts.ResourceVersion + " is not from this store"))}
		close(events)
		return watch.NewProxyWatcher(events), nil
	}
	return s.Interface.Watch(ctx, key, opts)
}

// unreached asks etcd only about a revision that the cache has not seen. Without an answer, the watch goes ahead.
func (s pastWatches) unreached(ctx context.Context, revision int64) bool {
	if seen, err := s.cache.LastSyncResourceVersion(); err != nil || revision <= rv.Revision(int64(seen)) {
		return false
	}
	current, err := s.GetCurrentResourceVersion(ctx)
	return err == nil && revision > rv.Revision(int64(current))
}
