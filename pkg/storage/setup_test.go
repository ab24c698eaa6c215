package storage

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/apitesting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
)

const patience = 2 * time.Minute

var podCodec = func() runtime.Codec {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
	utilruntime.Must(example.AddToScheme(scheme))
	utilruntime.Must(examplev1.AddToScheme(scheme))
	return apitesting.TestCodec(serializer.NewCodecFactory(scheme), examplev1.SchemeGroupVersion)
}()

var head = Key{Resource: "ledger", Name: "head"}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func startEtcd(t testing.TB, dir string) *Embedded {
	t.Helper()
	etcd, err := StartEmbedded(t.Context(), dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(etcd.Close)
	return etcd
}

// open fills in a new etcd and the usual resources, unless config has its own.
func open(t testing.TB, config Config) *Backend {
	t.Helper()
	if config.Embedded == nil && config.Transport.ServerList == nil {
		config.Embedded = startEtcd(t, t.TempDir())
	}
	if config.Resources == nil {
		config.Resources = []Resource{
			{Name: "pods", Codec: podCodec},
			{Name: "hosts", Codec: podCodec},
			{Name: "events", Codec: podCodec, Unwatched: true},
		}
	}
	b, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func podAttributes(obj runtime.Object) (labels.Set, fields.Set, error) {
	pod := obj.(*example.Pod)
	return pod.Labels, fields.Set{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "spec.nodeName": pod.Spec.NodeName,
	}, nil
}

func storeOf(t testing.TB, b *Backend, resource string) apistorage.Interface {
	t.Helper()
	return storeKeyedBy(t, b, resource, apistorage.NamespaceKeyFunc)
}

func storeKeyedBy(
	t testing.TB, b *Backend, resource string, keyFunc func(string, runtime.Object) (string, error),
) apistorage.Interface {
	t.Helper()
	keyOf := func(obj runtime.Object) (string, error) { return keyFunc("/"+resource+"/", obj) }
	store, destroy, err := b.Decorator()(
		&storagebackend.ConfigForResource{GroupResource: schema.GroupResource{Resource: resource}}, "/"+resource, keyOf,
		func() runtime.Object { return &example.Pod{} }, func() runtime.Object { return &example.PodList{} },
		podAttributes, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(destroy)
	eventually(t, "the store to be ready", func() bool {
		return store.ReadinessCheck() == nil && feature.DefaultFeatureSupportChecker.Supports(apistorage.RequestWatchProgress)
	})
	return store
}

// eachStore runs a test on pods with a watch cache and without one.
func eachStore(t *testing.T, test func(*testing.T, *Backend, apistorage.Interface)) {
	for name, unwatched := range map[string]bool{"cached": false, "direct": true} {
		t.Run(name, func(t *testing.T) {
			b := open(t, Config{Resources: []Resource{
				{Name: "pods", Codec: podCodec, Unwatched: unwatched},
				{Name: "hosts", Codec: podCodec},
			}})
			test(t, b, storeOf(t, b, "pods"))
		})
	}
}

func podKey(name string) Key { return Key{Resource: "pods", Namespace: "ns", Name: name} }

func aPod(name, node string) *example.Pod {
	return &example.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: example.PodSpec{NodeName: node}}
}

func putPod(b *Backend, name, node string) Write {
	return must(b.Put(context.Background(), podKey(name), aPod(name, node)))
}

func mark(b *Backend, key Key) Write { return must(b.Put(context.Background(), key, nil)) }

func gangMember(i int) string { return fmt.Sprintf("p%04d", i) }

func gang(b *Backend, size int, node string) []Write {
	writes := make([]Write, size)
	for i := range writes {
		writes[i] = putPod(b, gangMember(i), node)
	}
	return writes
}

func commit(t testing.TB, b *Backend, writes ...Write) Result {
	t.Helper()
	result := b.Commit(t.Context(), Txn{Writes: writes})
	if result.Outcome != Committed {
		t.Fatalf("commit: %v: %v", result.Outcome, result.Err)
	}
	return result
}

func everything(version string) apistorage.ListOptions {
	return apistorage.ListOptions{ResourceVersion: version, Recursive: true, Predicate: apistorage.Everything}
}

func listPods(t testing.TB, store apistorage.Interface, opts apistorage.ListOptions) *example.PodList {
	t.Helper()
	list := &example.PodList{}
	if err := store.GetList(t.Context(), "/pods", opts, list); err != nil {
		t.Fatal(err)
	}
	return list
}

func receive[T any](t testing.TB, from <-chan T) (value T, open bool) {
	t.Helper()
	select {
	case value, open = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value, open
}

func podOf(t testing.TB, event watch.Event) *example.Pod {
	t.Helper()
	obj := event.Object
	if cached, ok := obj.(runtime.CacheableObject); ok {
		obj = cached.GetObject()
	}
	pod, ok := obj.(*example.Pod)
	if !ok {
		t.Fatalf("got %s %+v, want a pod", event.Type, obj)
	}
	return pod
}

func parseVersion(version string) int64 { return must(strconv.ParseInt(version, 10, 64)) }
