package storage

import (
	"bytes"
	"crypto/aes"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/value"
	aestransformer "k8s.io/apiserver/pkg/storage/value/encrypt/aes"
)

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %q, want one line with %q", err, want)
	}
}

func TestFormatVersion(t *testing.T) {
	etcd := startEtcd(t, t.TempDir())
	b := open(t, Config{Embedded: etcd})
	open(t, Config{Embedded: etcd})
	if pair := must(b.client.Get(t.Context(), "/berth/format")).Kvs[0]; string(pair.Value) != "3" || pair.Version != 1 {
		t.Errorf("the format is %q, written %d times", pair.Value, pair.Version)
	}
	for stored, want := range map[string]string{"4": "storage format 4, which is newer", "x\ny": "not a version"} {
		must(b.client.Put(t.Context(), "/berth/format", stored))
		_, err := Open(t.Context(), Config{Embedded: etcd})
		expectError(t, err, want)
	}
}

func TestUnreachableEtcd(t *testing.T) {
	t.Parallel()
	transport, stop := startStockEtcd(t, 0)
	stop()
	_, err := Open(t.Context(), Config{Transport: transport})
	expectError(t, err, "etcd at "+transport.ServerList[0]+": unreachable")
}

// Data in this layout is on users' disks.
func TestStoredLayout(t *testing.T) {
	b := open(t, Config{})
	pod := aPod("a", "")
	plain := string(must(runtime.Encode(podCodec, pod)))
	put := func(key Key) Write { return must(b.Put(t.Context(), key, pod)) }
	commit(t, b, put(podKey("a")), put(podKey("b")), put(Key{Resource: "hosts", Name: "h"}),
		put(Key{"events", "ns", "e"}), mark(b, head))

	got := map[string]string{}
	for _, pair := range must(b.client.Get(t.Context(), "/", clientv3.WithPrefix())).Kvs {
		got[string(pair.Key)] = string(pair.Value)
	}
	want := map[string]string{
		"/berth/format":                "3",
		"/berth/origin":                string(b.storedOrigin),
		"/berth/objects/pods/ns/a":     "\x00b\x0f\xfe" + plain,
		"/berth/objects/pods/ns/b":     plain,
		"/berth/objects/hosts/h":       plain,
		"/berth/objects/ledger/head":   "",
		"/berth/unwatched/events/ns/e": plain,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("etcd holds (-want +got):\n%s", diff)
	}
}

func TestEncryption(t *testing.T) {
	gcm := must(aestransformer.NewGCMTransformer(must(aes.NewCipher(bytes.Repeat([]byte{7}, 32)))))
	transformer := value.NewPrefixTransformers(nil,
		value.PrefixTransformer{Prefix: []byte("k8s:enc:aesgcm:v1:key:"), Transformer: gcm})
	config := Config{
		Embedded: startEtcd(t, t.TempDir()), Resources: []Resource{{Name: "pods", Codec: podCodec, Transformer: transformer}},
	}
	// Two replicas, so that the reader has only what is in etcd to go by.
	writer, reader := open(t, config), open(t, config)
	store := storeOf(t, reader, "pods")
	before := listPods(t, store, everything("")).ResourceVersion
	commit(t, writer, gang(writer, 3, "secret")...)
	check(storeOf(t, writer, "pods").Create(t.Context(), "/pods/ns/plain", aPod("plain", "secret"), nil, 0))
	commit(t, writer, writer.Delete(podKey("p0002")))

	for _, event := range watchFrom(t, store, "/pods", everything(before), 5) {
		if event.Node != "secret" {
			t.Errorf("watched %v", event)
		}
	}
	var loaded int
	must(reader.Load(t.Context(), func(c Change) error {
		loaded++
		got := &example.Pod{}
		check(store.Get(t.Context(), "/pods/ns/"+c.Key.Name, apistorage.GetOptions{}, got))
		if diff := cmp.Diff(got, must(c.Object(t.Context()))); diff != "" || got.Spec.NodeName != "secret" {
			t.Errorf("%s is on %q (-get +load):\n%s", c.Key.Name, got.Spec.NodeName, diff)
		}
		if bytes.Contains(c.pair.Value, []byte("secret")) {
			t.Errorf("%s is stored in the clear", c.Key.Name)
		}
		c.pair.Key = append(c.pair.Key, 'x')
		_, err := c.Object(t.Context())
		expectError(t, err, "decrypting")
		return nil
	}))
	if loaded != 3 {
		t.Errorf("loaded %d pods, want 3", loaded)
	}
}

func TestCacheSharesCommittedObjects(t *testing.T) {
	b := open(t, Config{})
	store := storeOf(t, b, "pods")
	pod := aPod("a", "n")
	pod.ResourceVersion, pod.Finalizers = "7", []string{"shared"}
	pod.Status.StartTime = &metav1.Time{Time: time.Unix(1000, 500)}
	original := pod.DeepCopy()
	version := commit(t, b, must(b.Put(t.Context(), podKey("a"), pod))).Versions[0]

	cached := listPods(t, store, everything("")).Items[0]
	if &cached.Finalizers[0] != &pod.Finalizers[0] || cached.ResourceVersion != version {
		t.Errorf("the cache decoded its own copy, or has version %s for %s", cached.ResourceVersion, version)
	}
	check(store.GuaranteedUpdate(t.Context(), "/pods/ns/a", &example.Pod{}, false, nil,
		apistorage.SimpleUpdate(func(old runtime.Object) (runtime.Object, error) {
			if got := old.(*example.Pod).Status.StartTime; got.Nanosecond() != 0 {
				t.Errorf("an update started from %v, which is finer than what is stored", got)
			}
			return old, nil
		}), nil))
	original.ResourceVersion = version
	if diff := cmp.Diff(original, pod); diff != "" {
		t.Errorf("the caller's object changed:\n%s", diff)
	}
}
