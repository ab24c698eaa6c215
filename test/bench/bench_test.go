package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"berth.dev/berth/test/internal/harness"
)

func objects(t *testing.T, text string) map[string]object {
	t.Helper()
	var decoded map[string]object
	harness.Must(t, json.Unmarshal([]byte(text), &decoded))
	return decoded
}

func TestWrongPodsAreCaught(t *testing.T) {
	const right = `{"p-0": {"metadata": {"annotations": {"example.com/task": "p-0", "example.com/scheduler": "bench"}},
		"spec": {"host": "host-0"}, "status": {"phase": "Bound"}}}`
	p := pods{fleet: &fleet{hosts: 2}, prefix: "p", count: 1}
	harness.Must(t, p.verify(objects(t, right)))
	for was, is := range map[string]string{
		`{"p-0"`: `{"p-1"`, "host-0": "host-1", "Bound": "Failed", `: "p-0"`: `: "p-1"`, "bench": "",
	} {
		if p.verify(objects(t, strings.Replace(right, was, is, 1))) == nil {
			t.Errorf("a pod with %q for %q passed", is, was)
		}
	}
}

func TestAMemberGivenTwiceIsCaught(t *testing.T) {
	members := objects(t, `{"m": {"status": {"claimRef": {"name": "a"}}}}`)
	harness.Must(t, verifyClaims(1, objects(t, `{"a": {"status": {"member": "m"}}}`), members))
	if verifyClaims(2, objects(t, `{"a": {"status": {"member": "m"}}, "b": {"status": {"member": "m"}}}`),
		members) == nil {
		t.Error("two claims of one member passed")
	}
}

func TestAWatcherCountsEachBoundPodOnce(t *testing.T) {
	w := &watcher{pods: pods{fleet: &fleet{api: berthAPI}, count: 3}, seen: map[string]bool{}}
	harness.Must(t,
		w.read(
			strings.NewReader(`{"type":"MODIFIED","object":{"metadata":{"name":"a","resourceVersion":"1"},"spec":{"host":"h"}}}
{"type":"MODIFIED","object":{"metadata":{"name":"a","resourceVersion":"2"},"spec":{"host":"h"}}}
{"type":"MODIFIED","object":{"metadata":{"name":"b","resourceVersion":"3"},"spec":{}}}
{"type":"MODIFIED","object":{"metadata":{"name":"c","resourceVersion":"4"},"spec":{"host":"`)))
	if len(w.seen) != 1 || !w.seen["a"] || w.version != "3" {
		t.Errorf("saw %v up to version %s, want only a, up to 3", w.seen, w.version)
	}
}

func TestPercentile(t *testing.T) {
	var sorted []time.Duration
	for i := range time.Duration(200) {
		sorted = append(sorted, i+1)
	}
	if p50, p99, only := percentile(sorted, 50), percentile(sorted, 99), percentile(sorted[:1], 99); p50 != 100 ||
		p99 != 198 || only != 1 {
		t.Errorf("got %d, %d and %d, want 100, 198 and 1", p50, p99, only)
	}
}
