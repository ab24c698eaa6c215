package storage

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
)

// These rest on the watch cache's sizing its history by the times that its storage gives the events.
func TestTheCacheBoundsItsHistory(t *testing.T) {
	for name, c := range map[string]struct{ atStart, pods, padding, rounds, keptRounds int }{
		"many changes to few objects": {pods: 1000, rounds: 30, keptRounds: 8},
		"objects from the start":      {atStart: 20_000, pods: 1000, rounds: 30, keptRounds: 19},
		"large objects":               {pods: 10, padding: 700 << 10, rounds: 23, keptRounds: 9},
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
			var versions []string
			for round := range c.rounds {
				result := commit(t, b, gang(b, c.pods, fmt.Sprint(round, strings.Repeat("x", c.padding)))...)
				versions = append(versions, result.Versions[c.pods-1])
			}
			listPods(t, store, everything(""))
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
