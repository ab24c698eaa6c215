package storage

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// startStockEtcd runs etcd with its default limits on a loopback port.
func startStockEtcd(t *testing.T, quota int64) (transport storagebackend.TransportConfig, stop func()) {
	config := embed.NewConfig()
	config.Dir, config.QuotaBackendBytes = t.TempDir(), quota
	config.ListenPeerUrls, config.ListenClientUrls = nil, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.TickMs, config.ElectionMs, config.EnableGRPCGateway = 50, 250, false
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	etcd := must(embed.StartEtcd(config))
	stop = sync.OnceFunc(etcd.Close)
	t.Cleanup(stop)
	receive(t, etcd.Server.ReadyNotify())
	return storagebackend.TransportConfig{ServerList: []string{"http://" + etcd.Clients[0].Addr().String()}}, stop
}

func expectOutcome(t *testing.T, b *Backend, txn Txn, want Outcome) Result {
	t.Helper()
	result := b.Commit(t.Context(), txn)
	if result.Outcome != want || (result.Err == nil) != (want == Committed || want == Stale) {
		t.Fatalf("got %v (%v), want %v", result.Outcome, result.Err, want)
	}
	return result
}

func storedKeys(t *testing.T, b *Backend) (keys []Key) {
	must(b.Load(t.Context(), func(c Change) error {
		keys = append(keys, c.Key)
		return nil
	}))
	return keys
}

func TestGuards(t *testing.T) {
	b := open(t, Config{})
	turn := Key{Resource: "ledger", Name: "turn"}
	txn := Txn{
		Guards: []Guard{{Key: head}}, Writes: []Write{mark(b, head), putPod(b, "a", "")}, OnStale: []Write{mark(b, turn)},
	}
	first := expectOutcome(t, b, txn, Committed)
	if got, want := storedKeys(t, b), []Key{head, podKey("a")}; !slices.Equal(got, want) {
		t.Fatalf("stored %v, want %v", got, want)
	}

	txn.Writes[1] = putPod(b, "b", "")
	if stale := expectOutcome(t, b, txn, Stale); stale.Revision != first.Revision+1 {
		t.Errorf("stale at revision %d, want %d", stale.Revision, first.Revision+1)
	}
	if got, want := storedKeys(t, b), []Key{head, turn, podKey("a")}; !slices.Equal(got, want) {
		t.Fatalf("stored %v, want %v", got, want)
	}

	txn.Guards = []Guard{{head, first.Revision}, {podKey("a"), first.Revision}, {Key{Resource: "pods", Name: "ns/a"}, 0}}
	expectOutcome(t, b, Txn{Guards: txn.Guards}, Committed)
	expectOutcome(t, b, txn, Committed)
	expectOutcome(t, b, Txn{Guards: txn.Guards}, Stale)
	expectOutcome(t, b, Txn{OnStale: txn.Writes}, Unknown)
}

func TestLargestTransaction(t *testing.T) {
	b := open(t, Config{})
	writes := gang(b, rv.MaxObjects+1, "a")
	expectOutcome(t, b, Txn{Writes: writes}, TooManyOps)
	result := commit(t, b, append(writes[1:], mark(b, head))...)
	if first := parseVersion(result.Versions[0]); first != rv.At(result.Revision, 0) {
		t.Errorf("the first of 4,096 has version %d in revision %d", first, result.Revision)
	}
	if got := len(storedKeys(t, b)); got != rv.MaxObjects+1 {
		t.Errorf("loaded %d keys", got)
	}
}

func TestDefaultEtcdLimits(t *testing.T) {
	transport, _ := startStockEtcd(t, 0)
	b := open(t, Config{Transport: transport})
	store := storeOf(t, b, "pods")
	before := commit(t, b, gang(b, 128, "a")...).Revision

	expectOutcome(t, b, Txn{Writes: gang(b, 129, "b")}, TooManyOps)
	expectOutcome(t, b, Txn{Guards: slices.Repeat([]Guard{{Key: head}}, 129)}, TooManyOps)
	// etcd turns away the first size, and gRPC the second before etcd sees it.
	for _, size := range []int{1600 << 10, 3 << 20} {
		huge := strings.Repeat("x", size)
		expectOutcome(t, b, Txn{Writes: []Write{putPod(b, "huge", huge)}}, TooManyBytes)
		if err := store.Create(t.Context(), "/pods/ns/huge", aPod("huge", huge), nil,
			0); !apierrors.IsRequestEntityTooLargeError(err) {
			t.Errorf("creating %d bytes: got %v, want 413", size, err)
		}
	}
	if after := must(b.Revision(t.Context())); after != before {
		t.Errorf("refused transactions moved the revision from %d to %d", before, after)
	}
}

func TestFullEtcd(t *testing.T) {
	transport, _ := startStockEtcd(t, 1<<20)
	b := open(t, Config{Transport: transport})
	result := Result{Outcome: Committed}
	for i := 0; i < 1000 && result.Outcome == Committed; i++ {
		result = b.Commit(t.Context(), Txn{Writes: []Write{putPod(b, fmt.Sprint(i), strings.Repeat("x", 200<<10))}})
	}
	if result.Outcome != Unknown || !apierrors.IsServiceUnavailable(result.Err) ||
		!strings.Contains(result.Err.Error(), "out of space") {
		t.Errorf("got %v (%v), want Unknown for lack of space", result.Outcome, result.Err)
	}
	if len(storedKeys(t, open(t, Config{Transport: transport}))) == 0 {
		t.Error("a new replica sees nothing in the full etcd")
	}
}

func TestOutageFailsCallsAndThenPasses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	etcd := startEtcd(t, dir)
	b := open(t, Config{Embedded: etcd})
	pods, events := storeOf(t, b, "pods"), storeOf(t, b, "events")
	before := commit(t, b, putPod(b, "before", ""))
	updates, broke := follow(t, b, before.Revision-1)
	receive(t, updates)
	etcd.Close()

	ctx := t.Context()
	calls := map[string]func() error{
		"check":       func() error { return b.Check(ctx) },
		"get":         func() error { return pods.Get(ctx, "/pods/ns/before", apistorage.GetOptions{}, &example.Pod{}) },
		"cached list": func() error { return pods.GetList(ctx, "/pods", everything(""), &example.PodList{}) },
		"direct list": func() error { return events.GetList(ctx, "/events", everything(""), &example.PodList{}) },
		"create":      func() error { return pods.Create(ctx, "/pods/ns/x", aPod("x", ""), nil, 0) },
		"with a TTL":  func() error { return events.Create(ctx, "/events/ns/x", aPod("x", ""), nil, 60) },
		"commit":      func() error { return b.Commit(ctx, Txn{Writes: []Write{mark(b, head)}}).Err },
		"load":        func() error { _, err := b.Load(ctx, nil); return err },
	}
	answered := make(chan struct{}, len(calls))
	for name, call := range calls {
		go func() {
			if err := call(); !apierrors.IsServiceUnavailable(err) && !apierrors.IsTimeout(err) {
				t.Errorf("%s: got %v, want 503 or 504", name, err)
			}
			answered <- struct{}{}
		}()
	}
	for range calls {
		receive(t, answered)
	}
	if err, _ := receive(t, broke); errors.Is(err, ErrCompacted) || errors.Is(err, context.Canceled) {
		t.Errorf("Follow ended with %v", err)
	}

	startEtcd(t, dir)
	eventually(t, "reconnection", func() bool { return b.Check(ctx) == nil })
	commit(t, b, putPod(b, "after", ""))
	eventually(t, "the cache to recover", func() bool {
		list := &example.PodList{}
		return pods.GetList(ctx, "/pods", everything("0"), list) == nil && len(list.Items) == 2
	})
}
