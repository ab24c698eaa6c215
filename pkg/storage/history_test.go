package storage

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"
)

// These rest on the watch cache's sizing its history by the times that its storage gives the events.
func TestTheCacheBoundsItsHistory(t *testing.T) {
	for name, c := range map[string]struct{ atStart, burst, pods, padding, rounds, keptRounds int }{
		"many changes to few objects":               {pods: 1000, rounds: 30, keptRounds: 8},
		"objects from the start":                    {atStart: 20_000, pods: 1000, rounds: 30, keptRounds: 19},
		"large objects":                             {pods: 10, padding: 700 << 10, rounds: 23, keptRounds: 9},
		"large objects after a burst of small ones": {burst: 7, pods: 10, padding: 700 << 10, rounds: 42, keptRounds: 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, Config{})
			for first := 0; first < c.atStart; first += 1000 {
				writes := make([]Write, 1000)
				for i := range writes {
					writes[i] = putPod(b, fmt.Sprint("old", first+i), "")
				}
				commit(t, b, writes...)
			}
			store := storeOf(t, b, "pods")
			listPods(t, store, everything(""))
			for round := range c.burst {
				commit(t, b, gang(b, 1000, fmt.Sprint(round))...)
			}
			var versions []string
			for round := range c.rounds {
				result := commit(t, b, gang(b, c.pods, fmt.Sprint(round, strings.Repeat("x", c.padding)))...)
				versions = append(versions, result.Versions[c.pods-1])
				awaitCache(t, store, versions[round])
			}
			for version, want := range map[string]watch.EventType{
				versions[0]: watch.Error, versions[c.rounds-1-c.keptRounds]: watch.Modified,
			} {
				events := must(store.Watch(t.Context(), "/pods", everything(version)))
				defer events.Stop()
				if first, _ := receive(t, events.ResultChan()); first.Type != want {
					t.Errorf("a watch from %s, of %v, begins with %s, want %s", version, versions, first.Type, want)
				}
			}
		})
	}
}

// awaitCache waits until the cache has reached a version, and is not listing again.
func awaitCache(t *testing.T, store apistorage.Interface, version string) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true,
		func(ctx context.Context) (bool, error) {
			return store.GetList(ctx, "/pods", everything(version), &example.PodList{}) == nil &&
				store.ReadinessCheck() == nil, nil
		})
	if err != nil {
		t.Fatalf("the cache did not reach %s: %v", version, err)
	}
}
