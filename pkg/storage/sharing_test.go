package storage

import (
	"reflect"
	goruntime "runtime"
	"testing"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
)

func TestTheFollowerAndTheWatchCacheHoldOneObject(t *testing.T) {
	scheme, version := runtime.NewScheme(), examplev1.SchemeGroupVersion
	check(examplev1.AddToScheme(scheme))
	wire := protobuf.NewSerializer(scheme, scheme)
	codec := versioning.NewDefaultingCodecForScheme(scheme, wire, wire, version, version)
	config := Config{Embedded: startEtcd(t, t.TempDir()), Resources: []Resource{{Name: "pods", Codec: codec}}}
	b, other := open(t, config), open(t, config)
	store, destroy, err := b.Decorator()(
		&storagebackend.ConfigForResource{GroupResource: schema.GroupResource{Resource: "pods"}}, "/pods",
		func(obj runtime.Object) (string, error) { return apistorage.NamespaceKeyFunc("/pods/", obj) },
		func() runtime.Object { return &examplev1.Pod{} }, func() runtime.Object { return &examplev1.PodList{} },
		apistorage.DefaultNamespaceScopedAttr, nil, nil)
	check(err)
	t.Cleanup(destroy)
	eventually(t, "the store to be ready", func() bool { return store.ReadinessCheck() == nil })

	for name, writer := range map[string]*Backend{"own": b, "foreign": other} {
		held := &examplev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
		held.Labels = map[string]string{"a": "b"}
		result := commit(t, writer, must(writer.Put(t.Context(), podKey(name), held)))
		if writer != b {
			updates, _ := follow(t, b, result.Revision-1)
			update, _ := receive(t, updates)
			held = must(update.Changes[0].Object(t.Context())).(*examplev1.Pod)
		}
		// A read copies the object, but not its maps.
		var cached examplev1.Pod
		check(store.Get(t.Context(), "/pods/ns/"+name, apistorage.GetOptions{ResourceVersion: held.ResourceVersion}, &cached))
		if cached.Labels["a"] != "b" || reflect.ValueOf(cached.Labels).Pointer() != reflect.ValueOf(held.Labels).Pointer() {
			t.Errorf("the cache has a copy of its own of the %s write: %v", name, cached.Labels)
		}
		// A shallow copy would have the same maps, but would not keep this one alive.
		kept := weak.Make(held)
		if goruntime.GC(); kept.Value() == nil {
			t.Errorf("the cache has a shallow copy of the %s write", name)
		}
	}
}
