// Package operations_test does to the real berth program what docs/operations.md tells an operator to do or to expect.
package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/rest"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const (
	group    = "/apis/berth.dev/v1alpha1"
	hosts    = group + "/hosts"
	pools    = group + "/pools"
	members  = group + "/members"
	pods     = group + "/namespaces/default/pods"
	claims   = group + "/namespaces/default/claims"
	bindings = group + "/namespaces/default/bindings"
	sets     = group + "/namespaces/default/bindingsets"
	events   = "/api/v1/namespaces/default/events"
)

// server sends requests exactly as they are given, and never repeats one.
type server struct {
	*harness.Berth
	t      *testing.T
	client *http.Client
}

func start(t *testing.T, options harness.BerthOptions) server {
	t.Helper()
	berth := harness.StartBerth(t, options)
	client, err := rest.HTTPClientFor(berth.Config)
	harness.Must(t, err)
	return server{berth, t, client}
}

func (s server) in(t *testing.T) server { return server{s.Berth, t, s.client} }

// reply has the code zero, and the error as its body, if there was no answer.
type reply struct {
	code             int
	body, retryAfter string
}

func (r reply) String() string { return fmt.Sprintf("%d %.600s", r.code, r.body) }

func (s server) request(ctx context.Context, method, path string, body io.Reader) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, body)
	harness.Must(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return request
}

func (s server) do(request *http.Request) reply {
	response, err := s.client.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{response.StatusCode, string(body), response.Header.Get("Retry-After")}
}

func (s server) send(method, path, body string) reply {
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Patience)
	defer cancel()
	return s.do(s.request(ctx, method, path, strings.NewReader(body)))
}

func (r reply) is(code int, mentions ...string) error {
	for _, part := range mentions {
		if !strings.Contains(r.body, part) {
			return fmt.Errorf("got %v, want %d with %q", r, code, part)
		}
	}
	if r.code != code {
		return fmt.Errorf("got %v, want %d", r, code)
	}
	return nil
}

func (s server) expect(method, path, body string, code int, mentions ...string) reply {
	s.t.Helper()
	got := s.send(method, path, body)
	if err := got.is(code, mentions...); err != nil {
		s.t.Fatalf("%s %s: %v", method, path, err)
	}
	return got
}

func (s server) await(method, path, body string, code int, mentions ...string) {
	s.t.Helper()
	harness.Eventually(s.t, method+" "+path, func() error { return s.send(method, path, body).is(code, mentions...) })
}

func (s server) create(path, name, spec string) reply {
	s.t.Helper()
	return s.expect("POST", path, object(name, spec), 201)
}

func (s server) claim(name string) *api.Claim {
	s.t.Helper()
	var claim api.Claim
	harness.Must(s.t, json.Unmarshal([]byte(s.create(claims, name, `{"pool":"pool"}`).body), &claim))
	return &claim
}

func object(name, spec string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q},"spec":%s}`, name, spec)
}

func binding(pod string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q},"target":{"name":"host"}}`, pod)
}

// repeat joins count items, with each one's number in place of its #.
func repeat(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func set(count int) string { return `{"bindings":[` + repeat(count, binding("gang-#")) + `]}` }

// populate leaves a host that a gang of two has filled, a pod "late" that does not fit, and a pool with a free member.
func (s server) populate() {
	s.t.Helper()
	s.create(hosts, "host", `{"allocatable":{"cpu":"2"}}`)
	for _, pod := range []string{"gang-0", "gang-1", "late"} {
		s.create(pods, pod, `{"requests":{"cpu":"1"}}`)
	}
	s.expect("POST", sets, set(2), 201)
	s.create(pools, "pool", `{"namespaces":["*"],"reclaimPolicy":"Reuse"}`)
	s.create(members, "member", `{"pool":"pool"}`)
}

func (s server) expectHostFull() {
	s.t.Helper()
	s.expect("POST", bindings, binding("late"), 409, "InsufficientResource")
}

func etcdClient(t *testing.T, etcd *harness.Etcd) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: etcd.Endpoints()})
	harness.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// expectNoStart wants a server to exit with an error that mentions each part.
func expectNoStart(t *testing.T, berth *harness.Berth, mentions ...string) {
	t.Helper()
	before := len(berth.Log())
	berth.Launch(t)
	code := berth.Wait(t)
	harness.Must(t, reply{code: code, body: berth.Log()[before:]}.is(1, mentions...))
}

// documented returns the first group of a pattern in a page of the manual.
func documented(t *testing.T, name, pattern string) string {
	t.Helper()
	page, err := os.ReadFile(harness.Path(t, "docs/"+name))
	harness.Must(t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(page)
	if match == nil {
		t.Fatalf("docs/%s has nothing like %s", name, pattern)
	}
	return string(match[1])
}
