package store

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
)

// behindCache is the etcd store as the watch cache sees it.
type behindCache struct {
	storage.Interface
	codec   runtime.Codec
	history *history
}

// Watch tells the cache's own watch from one that bypasses the cache by its asking for times.
func (s behindCache) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	events, err := s.Interface.Watch(ctx, key, opts)
	if err != nil || !opts.RecordTimestamps {
		return events, err
	}
	return s.history.bound(events, ptr.Deref(opts.SendInitialEvents, false)), nil
}

// GetList refuses to list inside a transaction. Only the cache's periodic
// comparison with etcd asks for that. An error makes it try later; the whole
// transaction would make it report the cache as corrupt.
func (s behindCache) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	if _, inside := endOfTransaction(opts.ResourceVersion); inside &&
		opts.ResourceVersionMatch == metav1.ResourceVersionMatchExact {
		return apierrors.NewResourceExpired("resourceVersion " + opts.ResourceVersion + " is inside a transaction")
	}
	return s.Interface.GetList(ctx, key, opts, list)
}

// GuaranteedUpdate passes the cache's copy through the codec. That copy may
// never have been decoded, and so have times finer than the stored ones, which
// validation would take for a change to an immutable field.
func (s behindCache) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	if cached != nil {
		data, err := runtime.Encode(s.codec, cached)
		if err != nil {
			return err
		}
		if cached, err = runtime.Decode(s.codec, data); err != nil {
			return err
		}
	}
	return s.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions, update, cached)
}
