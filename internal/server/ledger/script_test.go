package ledger

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/storage"
)

const patience = time.Minute

var (
	etcd     *storage.Embedded
	prefixes atomic.Int64
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ledger")
	if err == nil {
		etcd, err = storage.StartEmbedded(context.Background(), dir, 0)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	etcd.Close()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// stage is one key space of a real etcd, with plain writes that go round every ledger.
type stage struct {
	*testing.T
	prefix  string
	backend *storage.Backend
}

func newStage(t *testing.T, objects ...world.Object) *stage {
	t.Parallel()
	s := &stage{T: t, prefix: fmt.Sprint("/test", prefixes.Add(1))}
	s.backend = s.open(s.prefix)
	s.put(objects...)
	return s
}

func (s *stage) open(prefix string) *storage.Backend {
	scheme := runtime.NewScheme()
	must(s.T, api.AddToScheme(scheme))
	for _, example := range world.Unserved {
		scheme.AddKnownTypes(api.SchemeGroupVersion, example)
	}
	factory := serializer.NewCodecFactory(scheme)
	json := factory.SupportedMediaTypes()[0].Serializer
	codec := factory.CodecForVersions(json, json, api.SchemeGroupVersion, api.SchemeGroupVersion)
	config := storage.Config{Embedded: etcd, Prefix: prefix}
	for _, name := range world.Resources() {
		config.Resources = append(config.Resources, storage.Resource{Name: name, Codec: codec})
	}
	config.Resources = append(config.Resources, storage.Resource{Name: world.ClaimRecords, Codec: codec, Journal: true})
	backend, err := storage.Open(s.Context(), config)
	must(s.T, err)
	s.Cleanup(backend.Close)
	return backend
}

func keyOf(obj world.Object) storage.Key {
	resources := map[string]string{"Host": world.Hosts, "Pod": world.Pods, "Pool": world.Pools, "Member": world.Members}
	return storage.Key{Resource: resources[world.Reference(obj).Kind], Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func (s *stage) put(objects ...world.Object) {
	s.Helper()
	for _, obj := range objects {
		w, err := s.backend.Put(s.Context(), keyOf(obj), obj)
		must(s.T, err)
		s.write(w)
	}
}

func (s *stage) remove(obj world.Object) { s.write(s.backend.Delete(keyOf(obj))) }

func (s *stage) write(w storage.Write) {
	s.Helper()
	expect(s.T, s.backend.Commit(s.Context(), storage.Txn{Writes: []storage.Write{w}}).Outcome, storage.Committed)
}

// stored reads etcd: the host of each bound pod, and the names of the markers.
func (s *stage) stored() (hosts map[string]string, markers []string) {
	hosts = map[string]string{}
	_, err := s.backend.Load(s.Context(), func(change storage.Change) error {
		obj, err := change.Object(s.Context())
		if pod, ok := obj.(*api.Pod); ok && pod.Spec.Host != "" {
			hosts[pod.Name] = pod.Spec.Host
		} else if change.Key.Resource == markerResource {
			markers = append(markers, change.Key.Name)
		}
		return err
	})
	must(s.T, err)
	return hosts, markers
}

func (s *stage) expectBound(want map[string]string) {
	s.Helper()
	hosts, _ := s.stored()
	expect(s.T, hosts, want)
}

// replica is a running ledger whose dealings with etcd a test can hold up, lose or falsify.
type replica struct {
	*testing.T
	*storage.Backend
	ledger *Ledger
	events *record.FakeRecorder

	scripted atomic.Bool
	attempts chan *attempt
	// lag holds up the watch while it is locked.
	lag sync.Mutex
	// dropProgress is how many more progress requests vanish, and loseHistory breaks the watch at its next update.
	dropProgress atomic.Int64
	loseHistory  atomic.Bool
	// revisionOverride, if set, is given once instead of etcd's revision.
	revisionOverride atomic.Int64
	reads, loads     atomic.Int64
}

func (s *stage) replica(observers ...Observer) *replica {
	r := &replica{T: s.T, Backend: s.backend, attempts: make(chan *attempt), events: record.NewFakeRecorder(1000)}
	r.ledger = New(r, r.events)
	r.ledger.lanes.slice = patience // What shares a commit must not depend on the machine's speed.
	for _, observer := range observers {
		r.ledger.Observe(observer)
	}
	done := make(chan struct{})
	go func() { defer close(done); r.ledger.Run(s.Context()) }()
	s.Cleanup(func() { <-done })
	eventually(s.T, "the view is loaded", func() bool { return r.ledger.Ready() == nil })
	return r
}

// attempt is a transaction that waits for the test to say what becomes of it.
type attempt struct {
	*replica
	txn   storage.Txn
	reply chan storage.Result
}

func (r *replica) Commit(ctx context.Context, txn storage.Txn) storage.Result {
	if !r.scripted.Load() {
		return r.Backend.Commit(ctx, txn)
	}
	a := &attempt{replica: r, txn: txn, reply: make(chan storage.Result, 1)}
	select {
	case r.attempts <- a:
	case <-ctx.Done():
	}
	select {
	case result := <-a.reply:
		return result
	case <-ctx.Done():
		return storage.Result{Err: ctx.Err()}
	}
}

func (r *replica) script() *replica { r.scripted.Store(true); return r }
func (r *replica) unscript()        { r.scripted.Store(false) }
func (r *replica) next() *attempt   { r.Helper(); return receive(r.T, r.attempts) }

// land sends the transaction to etcd, without telling the ledger.
func (a *attempt) land(want storage.Outcome) storage.Result {
	a.Helper()
	result := a.Backend.Commit(a.Context(), a.txn)
	expect(a.T, result.Outcome, want)
	return result
}

func (a *attempt) pass(want storage.Outcome) { a.Helper(); a.reply <- a.land(want) }

func (a *attempt) answer(outcome storage.Outcome) {
	a.reply <- storage.Result{Outcome: outcome, Err: fmt.Errorf("injected: %s", outcome)}
}

func (r *replica) Revision(ctx context.Context) (int64, error) {
	defer r.reads.Add(1)
	if revision := r.revisionOverride.Swap(0); revision != 0 {
		return revision, nil
	}
	return r.Backend.Revision(ctx)
}

func (r *replica) Load(ctx context.Context, each func(storage.Change) error) (int64, error) {
	r.loads.Add(1)
	return r.Backend.Load(ctx, each)
}

func (r *replica) Follow(ctx context.Context, after int64, deliver func(storage.Update)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	_ = r.Backend.Follow(ctx, after, func(update storage.Update) {
		r.lag.Lock()
		lost := r.loseHistory.Swap(false)
		r.lag.Unlock()
		if lost {
			cancel(storage.ErrCompacted)
		}
		if ctx.Err() == nil {
			deliver(update)
		}
	})
	return context.Cause(ctx)
}

func (r *replica) RequestProgress(ctx context.Context) error {
	if r.dropProgress.Add(-1) >= 0 {
		return nil
	}
	return r.Backend.RequestProgress(ctx)
}

// outcome is a binding's result, first cause or error, in a word.
type outcome chan string

func (o outcome) is(t *testing.T, want string) { t.Helper(); expect(t, receive(t, o), want) }

// bind starts a binding, and returns once the ledger has it, so that calls are queued in order.
func (r *replica) bind(pod, host string) outcome {
	return r.start(func() string { return describe(r.ledger.Bind(r.Context(), one(pod, host), false)) })
}

func (r *replica) start(call func() string) outcome {
	weight := func() int {
		r.ledger.queue.mu.Lock()
		defer r.ledger.queue.mu.Unlock()
		return r.ledger.queue.weight
	}
	before, o := weight(), make(outcome, 1)
	go func() { o <- call() }()
	eventually(r.T, "the request is queued", func() bool { return weight() > before || len(o) > 0 })
	return o
}

func one(pod, host string) fit.Set {
	return fit.Set{Requests: []fit.Request{{Namespace: "default", Pod: pod, Host: host, Policy: api.FailNever}}}
}

func describe(verdicts []fit.Verdict, err error) string {
	if err != nil {
		return fmt.Sprintf("%T", err)
	}
	text := ""
	for _, verdict := range verdicts {
		if verdict.Causes != nil {
			text += string(verdict.Causes[0].Type)
		} else {
			text += string(verdict.Result)
		}
	}
	return text
}

func gpus(n int64) corev1.ResourceList {
	return corev1.ResourceList{"gpu": *resource.NewQuantity(n, resource.DecimalSI)}
}

func aHost(name string, room int64) *api.Host {
	return &api.Host{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: api.HostSpec{Allocatable: gpus(room)}}
}

// aPod needs one GPU.
func aPod(name, host string) *api.Pod {
	return &api.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: api.PodSpec{Requests: gpus(1), Host: host},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("no %T came", value)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), time.Millisecond, patience, true, func(context.Context) (bool, error) {
		return holds(), nil
	}) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}
