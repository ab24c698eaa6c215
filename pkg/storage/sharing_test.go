package storage

import (
	"reflect"
	goruntime "runtime"
	"testing"
	"weak"

	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"
)

func TestTheFollowerAndTheWatchCacheHoldOneObject(t *testing.T) {
	config := Config{Embedded: startEtcd(t, t.TempDir()), Resources: []Resource{{Name: "pods", Codec: podCodec}}}
	b, other := open(t, config), open(t, config)
	store := storeKeyedBy(t, b, "pods", apistorage.NamespaceKeyFunc)

	for name, writer := range map[string]*Backend{"own": b, "foreign": other} {
		held := &example.Pod{}
		held.Namespace, held.Name, held.Labels = "ns", name, map[string]string{"a": "b"}
		result := commit(t, writer, must(writer.Put(t.Context(), podKey(name), held)))
		if writer != b {
			updates, _ := follow(t, b, result.Revision-1)
			update, _ := receive(t, updates)
			held = must(update.Changes[0].Object(t.Context())).(*example.Pod)
		}
		loadedAgain := storeKeyedBy(t, b, "pods", apistorage.NamespaceKeyFunc)
		for cache, store := range map[string]apistorage.Interface{"cache": store, "cache that loaded again": loadedAgain} {
			// A read copies the object, but not its maps.
			var cached example.Pod
			options := apistorage.GetOptions{ResourceVersion: held.ResourceVersion}
			check(store.Get(t.Context(), "/pods/ns/"+name, options, &cached))
			if cached.Labels["a"] != "b" || reflect.ValueOf(cached.Labels).Pointer() != reflect.ValueOf(held.Labels).Pointer() {
				t.Errorf("the %s has a copy of its own of the %s write: %v", cache, name, cached.Labels)
			}
		}
		var loaded *example.Pod
		must(b.Load(t.Context(), func(change Change) error {
			if change.Key == podKey(name) {
				loaded = must(change.Object(t.Context())).(*example.Pod)
			}
			return nil
		}))
		if loaded != held {
			t.Errorf("the follower that loaded again has a copy of its own of the %s write", name)
		}
		// A shallow copy would have the same maps, but would not keep this one alive.
		kept := weak.Make(held)
		if goruntime.GC(); kept.Value() == nil {
			t.Errorf("the cache has a shallow copy of the %s write", name)
		}
	}
}
