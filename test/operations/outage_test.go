package operations_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/test/internal/harness"
)

var needEtcd = map[string]struct{ method, path, body string }{
	"get":  {"GET", pods + "/late", ""},
	"list": {"GET", pods, ""},
	"page": {"GET", pods + "?limit=1", ""},
	"streamed list": {
		"GET", pods + "?watch=true&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan", "",
	},
	"events":              {"GET", events, ""},
	"create":              {"POST", hosts, object("new", "{}")},
	"update":              {"PUT", hosts + "/spare", object("spare", `{"unschedulable":true}`)},
	"patch":               {"PATCH", pods + "/late", `{"metadata":{"labels":{"a":"b"}}}`},
	"status":              {"PATCH", pods + "/gang-0/status", `{"status":{"phase":"Running"}}`},
	"delete":              {"DELETE", hosts + "/spare", ""},
	"delete collection":   {"DELETE", group + "/namespaces/other/pods", ""},
	"binding":             {"POST", bindings, binding("small")},
	"refused binding":     {"POST", bindings, binding("late")},
	"dry run":             {"POST", bindings + "?dryRun=All", binding("late")},
	"dry run of a create": {"POST", hosts + "?dryRun=All", object("spare", "{}")},
	"dry run of an event": {"POST", events + "?dryRun=All", `{"metadata":{"name":"new"}}`},
	"set":                 {"POST", sets, set(2)},
	"pod with a host":     {"POST", pods, object("placed", `{"host":"host"}`)},
	"claim":               {"POST", claims, object("new", `{"pool":"pool"}`)},
	"renewal":             {"POST", claims + "/leased/renew", "{}"},
}

func TestAnEtcdOutageFailsRequestsClearlyAndPassesByItself(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct {
		members int
		begin   func(*harness.Etcd)
	}{
		"killed":         {1, (*harness.Etcd).Kill},
		"frozen":         {1, func(etcd *harness.Etcd) { etcd.Members[0].Pause() }},
		"without quorum": {2, func(etcd *harness.Etcd) { etcd.Members[1].Kill() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			etcd := harness.StartEtcd(t, harness.EtcdOptions{Members: outage.members})
			s := start(t, harness.BerthOptions{Etcd: etcd})
			s.populate()
			s.create(hosts, "spare", "{}")
			s.create(pods, "small", "{}")
			s.create(claims, "leased", `{"pool":"pool","leaseDuration":"1h"}`)
			watcher, err := clientset.NewForConfigOrDie(s.Config).BerthV1alpha1().Pods("default").Watch(t.Context(),
				metav1.ListOptions{FieldSelector: "metadata.name=small"})
			harness.Must(t, err)
			defer watcher.Stop()

			began := time.Now()
			outage.begin(etcd)
			s.expectEveryRequestToBlameEtcd()
			s.expect("GET", "/readyz", "", 500, "[-]etcd failed")
			for _, path := range []string{
				"/livez", "/metrics", "/apis", group, "/openapi/v3" + group, pods + "?resourceVersion=0",
			} {
				s.expect("GET", path, "", 200)
			}

			etcd.Members[0].Resume()
			etcd.Start(t)
			s.await("GET", "/readyz", "", 200)
			s.await("POST", bindings, binding("small"), 201)
			s.await("GET", pods, "", 200, "small")
			s.expectHostFull()
			expectToSeeABinding(t, watcher)
			if tries, most := strings.Count(s.Log(), "watch chan error"), 40*time.Since(began).Seconds(); float64(tries) > most {
				t.Errorf("the watch caches asked etcd %d times, where pauses allow %.0f", tries, most)
			}
		})
	}
}

// A request that hung until the server's own deadline would not name etcd.
func (s server) expectEveryRequestToBlameEtcd() {
	var sending sync.WaitGroup
	for name, request := range needEtcd {
		sending.Go(func() {
			began := time.Now()
			got := s.send(request.method, request.path, request.body)
			var status metav1.Status
			_ = json.Unmarshal([]byte(got.body), &status)
			s.t.Logf("%s, after %.1f s: %d %s", name, time.Since(began).Seconds(), got.code, status.Message)
			if got.code != 503 && got.code != 504 || !strings.Contains(status.Message, "etcd") || got.retryAfter != "" {
				s.t.Errorf("%s: got %v with Retry-After %q, want 503 or 504 naming etcd, and none", name, got, got.retryAfter)
			}
		})
	}
	sending.Wait()
}

func expectToSeeABinding(t *testing.T, watcher watch.Interface) {
	t.Helper()
	defer time.AfterFunc(harness.Patience, watcher.Stop).Stop()
	for event := range watcher.ResultChan() {
		if pod, ok := event.Object.(*api.Pod); ok && pod.Spec.Host != "" {
			return
		}
	}
	t.Fatal("a watch from before the outage ended without the binding made after it")
}
