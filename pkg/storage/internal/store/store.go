// Package store assembles Kubernetes' etcd store and watch cache for one
// resource, and keeps their lists from ending inside a transaction.
package store

import (
	"context"
	"strings"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/util/feature"

	"berth.dev/berth/pkg/storage/internal/coding"
	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/translate"
)

// Config describes one resource's store.
type Config struct {
	Client    *clientv3.Client
	Guard     format.Guard
	Compactor etcd3.Compactor
	Coder     *coding.Coder
	// Root and Cache.ResourcePrefix start every key, as in "/berth/objects" and "/pods/".
	Root   string
	Leases etcd3.LeaseManagerConfig
	// Cache describes the resource, cached or not. Storage, Versioner and Codec are filled in here.
	Cache cacher.Config
}

// Direct returns a store without a cache, and the function that stops it.
func Direct(c Config) (storage.Interface, func(), error) {
	direct, stop, err := c.etcdStore(c.Coder.Codec, nil)
	if err != nil {
		return nil, nil, err
	}
	return wholeLists{direct}, sync.OnceFunc(stop), nil
}

// Cached returns a store with a watch cache, and the function that stops it.
func Cached(c Config) (storage.Interface, func(), error) {
	c.Cache.EventsHistoryWindow = max(c.Cache.EventsHistoryWindow, cacher.DefaultEventFreshDuration)
	trimmer, past := &snapshotTrimmer{}, &history{window: c.Cache.EventsHistoryWindow, hold: c.Coder.Hold}
	direct, stop, err := c.etcdStore(c.Coder.SharingCodec(), &translate.Cache{
		Tombstone: c.tombstone,
		Passing: func(events []*clientv3.Event) {
			past.measure(events)
			trimmer.delivered(len(events), events[len(events)-1].Kv.ModRevision)
		},
	})
	if err != nil {
		return nil, nil, err
	}
	c.Cache.Storage = behindCache{direct, c.Coder.Codec, past}
	c.Cache.Versioner = direct.Versioner()
	c.Cache.Codec = c.Coder.Codec
	cache, err := cacher.NewCacherFromConfig(c.Cache)
	if err != nil {
		stop()
		return nil, nil, err
	}
	trimmer.start(cache.Compact)
	delegator := cacher.NewCacheDelegator(cache, c.Cache.Storage)
	whole := wholeStreams{wholeLists{delegator}, c.Cache.NewFunc, c.Cache.NewListFunc}
	return pastWatches{whole, cache}, sync.OnceFunc(func() {
		delegator.Stop()
		cache.Stop()
		stop()
	}), nil
}

func (c Config) etcdStore(codec runtime.Codec, cache *translate.Cache) (storage.Interface, func(), error) {
	versioner := storage.APIObjectVersioner{}
	transformer, decoder := c.Coder.Transformer, etcd3.NewDefaultDecoder(c.Coder.Codec, versioner)
	deleteCorrupt := feature.DefaultFeatureGate.Enabled(features.AllowUnsafeMalformedObjectDeletion)
	if deleteCorrupt {
		transformer = etcd3.WithCorruptObjErrorHandlingTransformer(transformer)
		decoder = etcd3.WithCorruptObjErrorHandlingDecoder(decoder)
	}
	if c.Leases == (etcd3.LeaseManagerConfig{}) {
		c.Leases = etcd3.NewDefaultLeaseManagerConfig()
	}
	client := translate.NewClient(c.Client, c.Guard, c.keyPrefix(), cache)
	direct, err := etcd3.New(client, translate.Compactor{Raw: c.Compactor}, codec, c.Cache.NewFunc, c.Cache.NewListFunc,
		c.Root, c.Cache.ResourcePrefix, c.Cache.GroupResource, transformer, c.Leases, decoder, versioner)
	if err != nil {
		_ = client.Close()
		return nil, nil, err
	}
	stop := func() {
		direct.Close()
		_ = client.Close()
	}
	if deleteCorrupt {
		return etcd3.NewStoreWithUnsafeCorruptObjectDeletion(direct, c.Cache.GroupResource), stop, nil
	}
	return direct, stop, nil
}

func (c Config) keyPrefix() string { return c.Root + c.Cache.ResourcePrefix }

// tombstone is all that the cache needs of a deleted object: what it sends to
// watchers is its own last copy.
func (c Config) tombstone(ctx context.Context, key []byte) ([]byte, error) {
	obj := c.Cache.NewFunc()
	object, err := meta.Accessor(obj)
	if err != nil {
		return nil, err
	}
	name := strings.TrimPrefix(string(key), c.keyPrefix())
	if namespace, rest, found := strings.Cut(name, "/"); found {
		object.SetNamespace(namespace)
		name = rest
	}
	object.SetName(name)
	encoded, err := c.Coder.Encode(ctx, key, obj)
	if err != nil {
		return nil, err
	}
	c.Coder.Expect(encoded, nil)
	return encoded.Value, nil
}
