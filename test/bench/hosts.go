package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// statusLag is by how much a host's status may trail.
const statusLag = 2 * time.Second

// watchedHosts measures what a host's status.allocated costs. Its worst case is a watcher, and so many hosts that each
// gets about one binding between two writes of its status.
func (b *bench) watchedHosts(t harness.T) {
	bindings := func(id, title string, watched bool) *measurement {
		etcd := harness.StartEtcd(t, harness.EtcdOptions{})
		server := harness.StartBerth(t, harness.BerthOptions{Etcd: etcd})
		p := newFleet(t, newClient(t, server.Config), berthAPI, b.hosts(5000)).pending(t, "pod", b.count(25600))
		var ended <-chan struct{}
		if watched {
			ended = p.drain(t, p.hostsPath+"?watch=true")
		}
		before := writesOf(t, etcd)
		b.then(func() {
			select {
			case <-ended:
				t.Fatalf("the watch of the hosts ended early")
			case <-time.After(statusLag):
			}
			b.note(title+": keys written for each", fmt.Sprintf("%.2f", (writesOf(t, etcd)-before)/float64(p.count)))
			p.check(t)
		})
		return b.enter(p.singles(id, title, manyClients, server.Process))
	}
	title := "Single bindings on " + thousands(b.hosts(5000)) + " hosts"
	alone, watched := bindings("unwatched", title, false), bindings("watched", title+" that are watched", true)
	b.then(func() { b.note("With a watch of the hosts: rate", fmt.Sprintf("%.2fx", watched.rate/alone.rate)) })
}

// drain reads a stream until the heat is over. The channel is closed when the stream ends.
func (c *client) drain(t harness.T, path string) <-chan struct{} {
	response, err := c.send(context.Background(), http.MethodGet, path, nil)
	harness.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s", path, response.Status)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, response.Body)
	}()
	return ended
}
