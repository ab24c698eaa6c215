package storage

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/apis/example"
	"k8s.io/apiserver/pkg/features"
	apistorage "k8s.io/apiserver/pkg/storage"
	suite "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/util/feature"
	gates "k8s.io/component-base/featuregate/testing"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// upstreamCase is one function of Kubernetes' storage test suite. It runs on a
// store with a watch cache and on one without, unless it says why not.
type upstreamCase struct {
	run                  func(context.Context, *testing.T, *subject)
	notCached, notDirect string
	clusterScoped        bool
	// plainErrors turns off the feature that reports an unreadable object as corrupt.
	plainErrors bool
}

const (
	swapsTransformer = "it swaps the transformer and expects the next read to use it, but a cache has already decoded"
	compactsCache    = "it needs the cache to forget history at once, which only the cacher's own package can make it do"
	needsBookmarks   = "only a watch cache sends periodic bookmarks"
	etcdWatchesOnly  = "it tests the etcd watch, which clients of a cached resource never reach"
)

func onAny(run func(context.Context, *testing.T, apistorage.Interface)) upstreamCase {
	return upstreamCase{run: func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, s) }}
}

func withTransformer(run func(context.Context, *testing.T, suite.InterfaceWithPrefixTransformer)) upstreamCase {
	return upstreamCase{run: func(ctx context.Context, t *testing.T, s *subject) {
		run(ctx, t, s)
	}, notCached: swapsTransformer}
}

func paging(run func(context.Context, *testing.T, apistorage.Interface, suite.CallsValidation)) upstreamCase {
	return upstreamCase{run: func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, s, nil) }}
}

// RunTestGetListWithErrorAggregation, RunTestGetListWithoutErrorAggregation and
// RunTestWatchWithUnsafeDelete are left out altogether: they inject an error of
// a type that is private to the etcd3 package.
var upstreamCases = map[string]upstreamCase{
	"Create": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestCreate(ctx, t, s, s.checkStored)
	}},
	"CreateWithTTL":      onAny(suite.RunTestCreateWithTTL),
	"CreateWithKeyExist": onAny(suite.RunTestCreateWithKeyExist),
	"Get": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestGet(ctx, t, withoutTTL{s})
	}},
	"KeySchema":                                  onAny(suite.RunTestKeySchema),
	"UnconditionalDelete":                        onAny(suite.RunTestUnconditionalDelete),
	"ConditionalDelete":                          onAny(suite.RunTestConditionalDelete),
	"DeleteWithSuggestion":                       onAny(suite.RunTestDeleteWithSuggestion),
	"DeleteWithSuggestionAndConflict":            onAny(suite.RunTestDeleteWithSuggestionAndConflict),
	"DeleteWithConflict":                         onAny(suite.RunTestDeleteWithConflict),
	"DeleteWithSuggestionOfDeletedObject":        onAny(suite.RunTestDeleteWithSuggestionOfDeletedObject),
	"ValidateDeletionWithSuggestion":             onAny(suite.RunTestValidateDeletionWithSuggestion),
	"ValidateDeletionWithOnlySuggestionValid":    onAny(suite.RunTestValidateDeletionWithOnlySuggestionValid),
	"PreconditionalDeleteWithSuggestion":         onAny(suite.RunTestPreconditionalDeleteWithSuggestion),
	"PreconditionalDeleteWithOnlySuggestionPass": onAny(suite.RunTestPreconditionalDeleteWithOnlySuggestionPass),
	"DeleteWithConflictAndMissingExpectedError": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestDeleteWithConflictAndMissingExpectedTransformOrDecodeError(ctx, t, s, s.transformer.failing.Store)
	}},
	"DeleteExpectedError": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestDeleteExpectedTransformOrDecodeError(ctx, t, s, s.transformer.failing.Store)
	}},
	"DeleteWithSuggestionAndMissingExpectedError": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestDeleteWithSuggestionAndMissingExpectedTransformOrDecodeError(ctx, t, s)
	}},
	"GuaranteedUpdate": {notCached: swapsTransformer, run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestGuaranteedUpdate(ctx, t, s, s.checkStored)
	}},
	"GuaranteedUpdateWithTTL":                   onAny(suite.RunTestGuaranteedUpdateWithTTL),
	"GuaranteedUpdateChecksStoredData":          withTransformer(suite.RunTestGuaranteedUpdateChecksStoredData),
	"GuaranteedUpdateWithConflict":              onAny(suite.RunTestGuaranteedUpdateWithConflict),
	"GuaranteedUpdateWithSuggestionAndConflict": onAny(suite.RunTestGuaranteedUpdateWithSuggestionAndConflict),
	"TransformationFailure": {
		run: withTransformer(suite.RunTestTransformationFailure).run, notCached: swapsTransformer, plainErrors: true,
	},
	"Stats": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestStats(ctx, t, s, s.backend.resources["pods"].coder.Codec, s.transformer, s.cached)
	}},

	"List": {notCached: compactsCache, run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestList(ctx, t, consecutive{s}, consecutive{s}.compact, false, nil)
	}},
	"ConsistentList": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestConsistentList(ctx, t, consecutive{s}, s.advance, s.cached, true, s.cached)
	}, notCached: "it expects the cache to stand still between two lists, and etcd's periodic progress reports move it"},
	"CompactRevision": {notCached: compactsCache, run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestCompactRevision(ctx, t, consecutive{s}, s.advance, consecutive{s}.compact)
	}},
	"GetListNonRecursive": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestGetListNonRecursive(ctx, t, s.advance, s)
	}},
	"GetListRecursivePrefix":     onAny(suite.RunTestGetListRecursivePrefix),
	"ListContinuation":           paging(suite.RunTestListContinuation),
	"ListPaginationRareObject":   paging(suite.RunTestListPaginationRareObject),
	"ListContinuationWithFilter": paging(suite.RunTestListContinuationWithFilter),
	"ListInconsistentContinuation": {notCached: compactsCache, run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestListInconsistentContinuation(ctx, t, s, s.compact)
	}},
	"ListResourceVersionMatch": withTransformer(suite.RunTestListResourceVersionMatch),
	"ListPaging":               onAny(suite.RunTestListPaging),
	"NamespaceScopedList":      onAny(suite.RunTestNamespaceScopedList),

	"Watch": onAny(suite.RunTestWatch),
	"WatchFromZero": {notCached: compactsCache, run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestWatchFromZero(ctx, t, s, s.compact)
	}},
	"DeleteTriggerWatch":                onAny(suite.RunTestDeleteTriggerWatch),
	"WatchFromNonZero":                  onAny(suite.RunTestWatchFromNonZero),
	"DelayedWatchDelivery":              onAny(suite.RunTestDelayedWatchDelivery),
	"WatchError":                        withTransformer(suite.RunTestWatchError),
	"WatchErrorIsBlockingFurtherEvents": withTransformer(suite.RunWatchErrorIsBlockingFurtherEvents),
	"WatchContextCancel":                {run: onAny(suite.RunTestWatchContextCancel).run, notCached: etcdWatchesOnly},
	"WatcherTimeout":                    onAny(suite.RunTestWatcherTimeout),
	"WatchDeleteEventHasLatestRV":       onAny(suite.RunTestWatchDeleteEventObjectHaveLatestRV),
	"WatchInitializationSignal":         onAny(suite.RunTestWatchInitializationSignal),
	"ProgressNotify": {notCached: etcdWatchesOnly, run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunOptionalTestProgressNotify(ctx, t, s, s.advance)
	}},
	"ClusterScopedWatch":   {run: onAny(suite.RunTestClusterScopedWatch).run, clusterScoped: true},
	"NamespaceScopedWatch": onAny(suite.RunTestNamespaceScopedWatch),
	"WatchDispatchBookmarkEvents": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestWatchDispatchBookmarkEvents(ctx, t, s, s.cached)
	}},
	"WatchBookmarksWithCorrectRV": {
		run: onAny(suite.RunTestOptionalWatchBookmarksWithCorrectResourceVersion).run, notDirect: needsBookmarks,
	},
	"SendInitialEventsCompatibility": onAny(suite.RunSendInitialEventsBackwardCompatibility),
	"WatchSemantics": {run: func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunWatchSemantics(ctx, t, startingAt{s, listPods(t, s, everything("")).ResourceVersion})
	}},
	"WatchInitialEventsExtended": onAny(suite.RunWatchSemanticInitialEventsExtended),
	"WatchListMatchSingle":       onAny(suite.RunWatchListMatchSingle),
}

func TestUpstreamSuiteCached(t *testing.T) { runUpstreamSuite(t, true) }
func TestUpstreamSuiteDirect(t *testing.T) { runUpstreamSuite(t, false) }

// The cases take turns on one etcd, because many assume that nobody else writes.
func runUpstreamSuite(t *testing.T, cached bool) {
	etcd := startEtcd(t, t.TempDir())
	for name, c := range upstreamCases {
		if (cached && c.notCached != "") || (!cached && c.notDirect != "") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			if c.plainErrors {
				gates.SetFeatureGateDuringTest(t, feature.DefaultFeatureGate, features.AllowUnsafeMalformedObjectDeletion, false)
			}
			keyFunc := apistorage.NamespaceKeyFunc
			if c.clusterScoped {
				keyFunc = apistorage.NoNamespaceKeyFunc
			}
			transformer := &swappable{base: suite.NewPrefixTransformer([]byte("test!"), false)}
			b := open(t, Config{Embedded: etcd, Prefix: name, Resources: []Resource{
				{Name: "pods", Codec: podCodec, Transformer: transformer, Unwatched: !cached},
			}})
			c.run(t.Context(), t, &subject{storeKeyedBy(t, b, "pods", keyFunc), b, transformer, cached})
		})
	}
}

// subject is a store with the handles that the suite asks for.
type subject struct {
	apistorage.Interface
	backend     *Backend
	transformer *swappable
	cached      bool
}

func (s *subject) UpdatePrefixTransformer(modify suite.PrefixTransformerModifier) func() {
	s.transformer.override.Store(new(modify(new(*s.transformer.base))))
	return func() { s.transformer.override.Store(nil) }
}

func (s *subject) advance(_ context.Context, t *testing.T) int64 {
	return rv.Whole(commit(t, s.backend, mark(s.backend, head)).Revision)
}

// compact does what a replica's compactor would.
func (s *subject) compact(ctx context.Context, t *testing.T, version string) {
	revision := rv.Revision(parseVersion(version))
	must(s.backend.client.Put(ctx, "compact_rev_key", strconv.FormatInt(revision, 10)))
	must(s.backend.client.Compact(ctx, revision))
	eventually(t, "the store to hear of compaction", func() bool { return s.CompactRevision() == rv.Whole(revision) })
}

func (s *subject) checkStored(ctx context.Context, t *testing.T, key string) {
	pairs := must(s.backend.client.Get(ctx, s.backend.root(s.backend.resources["pods"])+key)).Kvs
	if len(pairs) != 1 {
		t.Fatalf("%s is not in etcd", key)
	}
	pod := must(runtime.Decode(podCodec, pairs[0].Value[len("test!"):])).(*example.Pod)
	if pod.ResourceVersion != "" {
		t.Errorf("%s is stored with resourceVersion %s", key, pod.ResourceVersion)
	}
}

type swappable struct {
	base     *suite.PrefixTransformer
	override atomic.Pointer[value.Transformer]
	failing  atomic.Bool
}

func (s *swappable) current() value.Transformer {
	if override := s.override.Load(); override != nil {
		return *override
	}
	return s.base
}

func (s *swappable) TransformFromStorage(ctx context.Context, data []byte, key value.Context) ([]byte, bool, error) {
	if s.failing.Load() {
		return nil, false, errors.New("made to fail")
	}
	return s.current().TransformFromStorage(ctx, data, key)
}

func (s *swappable) TransformToStorage(ctx context.Context, data []byte, key value.Context) ([]byte, error) {
	return s.current().TransformToStorage(ctx, data, key)
}
