package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// manyWatchers times bindings until the last watcher has seen the last of them.
func (b *bench) manyWatchers(t harness.T) {
	const watchers = 100
	server, c := startBerth(t)
	p := newFleet(t, c, berthAPI, b.hosts(500)).pending(t, "pod", b.count(3200))
	all := make([]*watcher, watchers)
	for i := range all {
		all[i] = p.watch(t)
	}
	l := p.singles("watchers", "Single bindings, until 100 watchers have seen them", manyClients, server.Process)
	lost := 0
	l.finish = func(bound int) {
		lost = 0
		for _, w := range all {
			lost += bound - w.await(bound)
		}
	}
	m := b.enter(l)
	b.then(func() {
		p.check(t)
		result := fmt.Sprintf("%s lost, at %s events a second", thousands(lost), thousands(int(m.rate*watchers)))
		b.add("100 watchers on all pods: events", result, "none lost", lost == 0)
		if lost != 0 {
			t.Fatalf("the watchers saw %s", result)
		}
	})
}

const allPods = berthRoot + "/pods"

// watcher notes which pods it has seen bound. Like an informer, it resumes when a stream ends.
type watcher struct {
	pods
	version string
	seen    map[string]bool
	stream  io.ReadCloser
	tally
}

// tally is how many pods a watch has seen bound, for other goroutines.
type tally struct {
	progress atomic.Int64
	ended    atomic.Bool
}

// watch follows the pods from now on.
func (p pods) watch(t harness.T) *watcher {
	w := &watcher{pods: p, version: p.page(t, allPods, 1, "").Metadata.ResourceVersion, seen: map[string]bool{}}
	harness.Must(t, w.resume())
	go w.follow(t)
	return w
}

// await returns how many pods were seen bound, once that many are or waiting longer is of no use.
func (w *tally) await(bound int) int {
	seen, moved := w.progress.Load(), time.Now()
	for seen < int64(bound) && !w.ended.Load() && time.Since(moved) < harness.Patience {
		time.Sleep(time.Millisecond)
		if now := w.progress.Load(); now > seen {
			seen, moved = now, time.Now()
		}
	}
	return int(w.progress.Load())
}

func (w *watcher) resume() error {
	query := fmt.Sprintf("?watch=true&timeoutSeconds=%.0f&resourceVersion=%s", harness.Patience.Seconds(), w.version)
	//nolint:bodyclose // follow closes it.
	response, err := w.send(context.Background(), http.MethodGet, allPods+query, nil)
	if err != nil {
		return err
	}
	if w.stream = response.Body; response.StatusCode != http.StatusOK {
		return fmt.Errorf("watching %s: %s", allPods, response.Status)
	}
	return nil
}

// follow ends once all pods were seen bound, or two streams have brought nothing new.
func (w *watcher) follow(t harness.T) {
	defer w.ended.Store(true)
	for idle := 0; ; {
		before := len(w.seen)
		harness.Must(t, w.read(w.stream))
		_ = w.stream.Close()
		if len(w.seen) == before {
			idle++
		}
		if len(w.seen) == w.count || idle == 2 {
			return
		}
		harness.Must(t, w.resume())
	}
}

func (w *watcher) read(stream io.Reader) error {
	lines, mark := bufio.NewReaderSize(stream, 64<<10), []byte(`"host":"`)
	for len(w.seen) < w.count {
		event, err := lines.ReadSlice('\n')
		if err != nil {
			return nil // The server ended the stream, perhaps within an event.
		}
		if bytes.HasPrefix(event, []byte(`{"type":"ERROR"`)) {
			return fmt.Errorf("watching %s: %s", allPods, event)
		}
		w.version = firstString(event, `"resourceVersion":"`)
		if bytes.Contains(event, mark) {
			w.seen[firstString(event, `"name":"`)] = true
			w.progress.Store(int64(len(w.seen)))
		}
	}
	return nil
}

// firstString returns the JSON string that follows the first opening. Decoding each event for each
// watcher would measure the benchmark instead of the server.
func firstString(event []byte, opening string) string {
	_, rest, _ := bytes.Cut(event, []byte(opening))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(value)
}
