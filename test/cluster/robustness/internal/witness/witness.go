// Package witness reads every revision from etcd itself, with neither kube-apiserver nor berth in between, and
// replays it.
package witness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/internal/harness"
)

// Witness has the history so far.
type Witness struct {
	etcd *clientv3.Client
	// File has each revision and each call as a line of JSON.
	File string

	mu     sync.Mutex
	replay *history.Replay
	log    *json.Encoder
	// seen is the last revision read, also if it changed nothing of interest.
	seen   int64
	broken error
}

// Start follows an etcd from its first revision until t ends.
func Start(t harness.T, etcd *clientv3.Client) *Witness {
	w := &Witness{etcd: etcd, File: filepath.Join(t.TempDir(), "history.jsonl"), replay: history.NewReplay()}
	file, err := os.Create(w.File)
	harness.Must(t, err)
	w.log = json.NewEncoder(file)
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { w.follow(ctx) })
	t.Cleanup(func() {
		cancel()
		following.Wait()
		harness.Must(t, file.Close())
	})
	return w
}

func (w *Witness) follow(ctx context.Context) {
	for response := range w.etcd.Watch(ctx, "\x00", clientv3.WithFromKey(), clientv3.WithRev(1)) {
		w.mu.Lock()
		w.broken = errors.Join(w.broken, response.Err())
		for events := response.Events; len(events) > 0; {
			n := 1
			for n < len(events) && events[n].Kv.ModRevision == events[0].Kv.ModRevision {
				n++
			}
			w.broken = errors.Join(w.broken, w.apply(events[:n]))
			events = events[n:]
		}
		w.mu.Unlock()
	}
}

func (w *Witness) apply(events []*clientv3.Event) error {
	w.seen = events[0].Kv.ModRevision
	change, relevant := history.Objects{Revision: w.seen}, false
	for _, event := range events {
		known, err := decode(&change, string(event.Kv.Key), event.Kv.Value)
		if err != nil {
			return fmt.Errorf("decoding %s: %w", event.Kv.Key, err)
		}
		relevant = relevant || known
	}
	if !relevant {
		return nil
	}
	w.replay.Apply(change)
	return w.log.Encode(change)
}

// Answered adds a call to the history.
func (w *Witness) Answered(call history.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replay.Answered(call)
	w.broken = errors.Join(w.broken, w.log.Encode(call))
}

// State returns the objects as they were a moment ago.
func (w *Witness) State() history.Objects {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.replay.Clone()
}

// Count returns one count of the tally.
func (w *Witness) Count(name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.replay.Tally[name]
}

// Await waits until done returns nil. It fails t as soon as the history breaks a promise.
func (w *Witness) Await(t harness.T, what string, done func() error) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		t.Helper()
		harness.Must(t, w.err())
		return done()
	})
}

func (w *Witness) err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.broken, w.replay.Err())
}

// Enough returns an error while some kind of traffic is too rare.
func (w *Witness) Enough() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.replay.Tally.Enough()
}

// CatchUp waits until the history has all that etcd has committed so far.
func (w *Witness) CatchUp(t harness.T) {
	t.Helper()
	reply, err := w.etcd.Get(context.Background(), "/")
	harness.Must(t, err)
	w.Await(t, "the history to catch up with etcd", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.seen < reply.Header.Revision {
			return fmt.Errorf("it is at revision %d of %d", w.seen, reply.Header.Revision)
		}
		return nil
	})
}

// CheckAnswers holds every call against the revisions. Call it once no call is under way.
func (w *Witness) CheckAnswers(t harness.T) {
	t.Helper()
	w.CatchUp(t)
	w.mu.Lock()
	w.replay.CheckAnswers()
	w.mu.Unlock()
	harness.Must(t, w.err())
}

// Tally says what the run has exercised.
func (w *Witness) Tally() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.replay.Tally.String()
}
