package e2e_test

import (
	"bytes"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/test/internal/harness"
)

// mediaTypes notes that of each request and of its reply.
type mediaTypes struct {
	http.RoundTripper
	seen []string
}

func (m *mediaTypes) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := m.RoundTripper.RoundTrip(r)
	if err == nil {
		m.seen = append(m.seen, r.Header.Get("Content-Type"), reply.Header.Get("Content-Type"))
	}
	return reply, err
}

func TestTheGoClientAndStorageUseProtobuf(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	f.add(f.aHost("h", "9"), aPod("a", "1"))
	config, wire := rest.CopyConfig(f.servers[0].Config), &mediaTypes{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { wire.RoundTripper = next; return wire })
	bindings := clientset.NewForConfigOrDie(config).BerthV1alpha1().Bindings(f.ns)
	f.must(bindings.Create(f.ctx, f.aBinding("a", "h"), metav1.CreateOptions{}))
	f.equal("the media types", wire.seen, []string{runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf})

	// The registry has written the first, and the ledger the second.
	for _, key := range []string{"hosts/" + f.own("h"), "pods/" + f.ns + "/a"} {
		stored, err := etcd.Client(t).Get(f.ctx, "/berth/objects/"+key)
		harness.Must(t, err)
		f.equal("protobuf's mark at the start of "+key, bytes.Contains(stored.Kvs[0].Value[:8], []byte("k8s\x00")), true)
	}
}
