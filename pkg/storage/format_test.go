package storage

import (
	"bytes"
	"crypto/aes"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/value"
	aestransformer "k8s.io/apiserver/pkg/storage/value/encrypt/aes"
)

func TestNothingIsWrittenOnceTheFormatHasChanged(t *testing.T) {
	eachStore(t, func(t *testing.T, b *Backend, store apistorage.Interface) {
		commit(t, b, putPod(b, "a", "old"))
		for _, other := range []string{"4", "2"} {
			changed := must(b.client.Put(t.Context(), "/berth/format", other)).Header.Revision
			result := b.Commit(t.Context(), Txn{Writes: []Write{putPod(b, "a", "new")}})
			for write, err := range map[string]error{
				"commit": result.Err,
				"create": store.Create(t.Context(), "/pods/ns/b", aPod("b", ""), nil, 0),
				"update": store.GuaranteedUpdate(t.Context(), "/pods/ns/a", &example.Pod{}, false, nil,
					apistorage.SimpleUpdate(func(runtime.Object) (runtime.Object, error) { return aPod("a", "new"), nil }), nil),
				"delete": store.Delete(t.Context(), "/pods/ns/a", &example.Pod{}, nil, apistorage.ValidateAllObjectFunc, nil,
					apistorage.DeleteOptions{}),
			} {
				if !apierrors.IsServiceUnavailable(err) {
					t.Errorf("under format %s, a %s got %v", other, write, err)
				}
			}
			if now := must(b.Revision(t.Context())); now != changed || result.Outcome != Unknown {
				t.Errorf("under format %s the revision went from %d to %d, and a commit was %v", other, changed, now,
					result.Outcome)
			}
			expectError(t, b.CheckFormat(t.Context()), "storage format")
		}
	})
}

func TestRaisingFormat1FencesItsReplicasAndKeepsItsObjects(t *testing.T) {
	etcd := startEtcd(t, t.TempDir())
	raw := open(t, Config{Embedded: etcd}).client
	must(raw.Put(t.Context(), "/berth/format", "1"))
	must(raw.Put(t.Context(), "/berth/objects/hosts/ns/a", string(must(runtime.Encode(podCodec, aPod("a", "n"))))))

	gcm := must(aestransformer.NewGCMTransformer(must(aes.NewCipher(bytes.Repeat([]byte{7}, 32)))))
	wrongKey := value.NewPrefixTransformers(nil, value.PrefixTransformer{Prefix: []byte("k8s:enc:"), Transformer: gcm})
	_, err := Open(t.Context(),
		Config{Embedded: etcd, Resources: []Resource{{Name: "hosts", Codec: podCodec, Transformer: wrongKey}}})
	expectError(t, err, "decrypting")
	if recorded := must(raw.Get(t.Context(), "/berth/format")).Kvs[0]; string(recorded.Value) != "1" {
		t.Fatalf("a server that could not start left the format %s", recorded.Value)
	}

	b := open(t, Config{Embedded: etcd})
	raised := must(raw.Get(t.Context(), "/berth/format")).Kvs[0]
	for _, key := range []string{"/berth/objects/hosts", "/berth/objects/ledger/head"} {
		if found := must(raw.Get(t.Context(), key)).Kvs; len(found) != 1 || found[0].ModRevision != raised.ModRevision {
			t.Errorf("%s was not written with the format: %v", key, found)
		}
	}
	var loaded []Key
	must(b.Load(t.Context(), func(c Change) error {
		loaded = append(loaded, c.Key)
		_, err := c.Object(t.Context())
		return err
	}))
	if diff := cmp.Diff([]Key{{"hosts", "ns", "a"}, head}, loaded); diff != "" || string(raised.Value) != "3" {
		t.Errorf("the format is %s; loaded (-want +got):\n%s", raised.Value, diff)
	}
}
