package e2e_test

import (
	"io"
	"net/http"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

const (
	plainJSON  = "application/json"
	plainYAML  = "application/yaml"
	mergePatch = "application/merge-patch+json"
	jsonPatch  = "application/json-patch+json"
	strategic  = "application/strategic-merge-patch+json"
	apply      = "application/apply-patch+yaml"
)

type reply struct {
	code                       int
	body, warnings, retryAfter string
}

// send makes a request to berth's group exactly as it is given.
func (f *fixture) send(method, path, contentType, body string) reply {
	f.t.Helper()
	client, err := rest.HTTPClientFor(f.servers[0].Config)
	harness.Must(f.t, err)
	url := f.servers[0].URL + "/apis/berth.dev/v1alpha1/" + f.expand(path)
	request, err := http.NewRequestWithContext(f.ctx, method, url, strings.NewReader(f.expand(body)))
	harness.Must(f.t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := client.Do(request)
	harness.Must(f.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	harness.Must(f.t, err)
	return reply{
		response.StatusCode, string(answer), strings.Join(response.Header.Values("Warning"), "\n"),
		response.Header.Get("Retry-After"),
	}
}

// expect checks a reply's code, and that its body or its warnings mention each part.
func (f *fixture) expect(got reply, code int, parts ...string) {
	f.t.Helper()
	if got.code != code {
		f.t.Errorf("got %d, want %d: %.2000s", got.code, code, got.body)
	}
	f.contains(got.body+got.warnings, parts...)
}

func (f *fixture) etcdClient(etcd *harness.Etcd) *clientv3.Client {
	f.t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: etcd.Endpoints()})
	harness.Must(f.t, err)
	f.t.Cleanup(func() { _ = client.Close() })
	return client
}

// editInEtcd changes an object behind the server's back. The path is like "members/NS-m".
func editInEtcd[T any](f *fixture, path string, edit func(*T)) {
	f.t.Helper()
	client, key := f.etcdClient(sharedEtcd), "/berth/objects/"+f.expand(path)
	stored, err := client.Get(f.ctx, key)
	harness.Must(f.t, err)
	value := stored.Kvs[0].Value
	var object T
	harness.Must(f.t, harness.DecodeStored(value, &object))
	edit(&object)
	value, err = runtime.Encode(protobuf.NewSerializer(nil, nil), any(&object).(runtime.Object))
	harness.Must(f.t, err)
	f.must(client.Put(f.ctx, key, string(value)))
}

func (f *fixture) deleteInEtcd(path string) {
	f.t.Helper()
	deleted, err := f.etcdClient(sharedEtcd).Delete(f.ctx, "/berth/objects/"+f.expand(path))
	harness.Must(f.t, err)
	f.equal("keys deleted", deleted.Deleted, int64(1))
}
