package storage

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/pkg/storage/internal/store"
)

// Decorator makes the storage for a generic registry. It picks the Resource by
// the config's GroupResource, and ignores the config's codec, transformer,
// transport and prefix. RESTOptions.ResourcePrefix must be "/" + Resource.Name.
func (b *Backend) Decorator() generic.StorageDecorator {
	return func(config *storagebackend.ConfigForResource, resourcePrefix string,
		keyOf func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes apistorage.AttrFunc, triggers apistorage.IndexerFuncs, indexers *cache.Indexers,
	) (apistorage.Interface, factory.DestroyFunc, error) {
		name := config.GroupResource.Resource
		r, known := b.resources[name]
		if !known {
			return nil, nil, fmt.Errorf("resource %q is not configured in the storage backend", name)
		}
		if resourcePrefix != "/"+name {
			return nil, nil, fmt.Errorf("resource %q must have the prefix %q, not %q", name, "/"+name, resourcePrefix)
		}
		build := store.Cached
		if r.unwatched {
			build = store.Direct
		}
		return build(store.Config{
			Client:    b.client,
			Guard:     b.guard(),
			Compactor: b.compactor,
			Coder:     r.coder,
			Root:      b.root(r),
			Leases:    config.LeaseManagerConfig,
			Cache: cacher.Config{
				GroupResource:       config.GroupResource,
				EventsHistoryWindow: config.EventsHistoryWindow,
				ResourcePrefix:      resourcePrefix + "/",
				KeyFunc:             keyOf,
				NewFunc:             newObject,
				NewListFunc:         newList,
				GetAttrsFunc:        attributes,
				IndexerFuncs:        triggers,
				Indexers:            indexers,
			},
		})
	}
}
