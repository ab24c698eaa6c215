package operations_test

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"berth.dev/berth/test/internal/harness"
)

func TestAServerThatIsShuttingDownTellsClientsToRetry(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	upload, abandon := context.WithCancel(t.Context())
	defer abandon()
	s.holdUpload(upload, 100)
	s.Signal(syscall.SIGTERM)

	var got reply
	harness.Eventually(t, "a request to be turned away", func() error {
		if got = s.send("GET", hosts, ""); got.code == http.StatusOK {
			return got.is(429)
		}
		return nil
	})
	if err := got.is(429, "shutting down"); err != nil || got.retryAfter == "" {
		t.Errorf("got %v with Retry-After %q", got, got.retryAfter)
	}
	abandon()
	if code := s.Wait(t); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
}

// This also pins how the generic server words and reports a hang-up.
func TestClientsThatHangUpLeaveNothingInTheLog(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	s := start(t, harness.BerthOptions{Etcd: etcd})
	s.populate()
	quiet := s.Log()

	etcd.Members[0].Pause()
	for _, r := range []struct{ method, path, body string }{
		{"POST", bindings, binding("late")}, {"POST", pods, object("new", "{}")}, {"GET", pods + "/late", ""},
		{"PATCH", pods + "/late", `{"metadata":{"labels":{"a":"b"}}}`}, {"GET", pods, ""}, {"DELETE", pods + "/late", ""},
	} {
		ctx, hangUp := context.WithTimeout(t.Context(), 200*time.Millisecond)
		harness.Must(t, s.do(s.request(ctx, r.method, r.path, strings.NewReader(r.body))).is(0))
		hangUp()
	}
	etcd.Members[0].Resume()
	s.await("GET", "/metrics", "", 200, "\napiserver_request_post_timeout_total{")
	if code := s.Stop(t); code != 0 || s.Log() != quiet {
		t.Errorf("the exit code is %d, and the log has gained:\n%s", code, strings.TrimPrefix(s.Log(), quiet))
	}
}

func TestAMemoryLimitLeavesTheCollectorToGo(t *testing.T) {
	t.Parallel()
	for env, paced := range map[string]bool{"GOMEMLIMIT=": true, "GOMEMLIMIT=1GiB": false} {
		s := start(t, harness.BerthOptions{Env: []string{"GOGC=", env}})
		metrics := s.expect("GET", "/metrics", "", 200, "\ngo_gc_gogc_percent ").body
		if strings.Contains(metrics, "\ngo_gc_gogc_percent 100\n") == paced {
			t.Errorf("with %s the collector is paced: %t", env, !paced)
		}
	}
}
