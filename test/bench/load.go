package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/test/internal/harness"
)

// load is a number of requests, which clients take in turn, each waiting for its reply.
type load struct {
	id, title string
	subject   subject
	clients   int
	requests  int
	// each is how many objects one request writes, if more than one.
	each int
	send func(client, request int) error
	// finish, if set, waits for what the first so many requests set going. It is timed with them.
	finish func(requests int)
	// servers are the processes whose CPU time is reported. They run only during the load's turns.
	servers []*harness.Process
	// profiled, if set, reaches the berth to profile, and profiledCore the kube-apiserver in front of it.
	profiled, profiledCore *client
}

// drive sends the requests numbered from first up to end and returns their latencies. Any error is fatal.
func drive(t harness.T, clients, first, end int, send func(client, request int) error) []time.Duration {
	latencies, errs := make([]time.Duration, end-first), make([]error, clients)
	var taken atomic.Int64
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(latencies) && errs[client] == nil; i = int(taken.Add(1)) - 1 {
				start := time.Now()
				errs[client] = send(client, first+i)
				latencies[i] = time.Since(start)
			}
		})
	}
	group.Wait()
	for _, err := range errs {
		harness.Must(t, err)
	}
	return latencies
}

// percentile is the nearest-rank percentile of sorted values.
func percentile(sorted []time.Duration, p int) time.Duration {
	return sorted[(len(sorted)*p+99)/100-1]
}

// profile starts a CPU profile, if one was asked for, and returns a function that waits for it and
// then saves the heap's.
func (b *bench) profile(t harness.T, l load) (saved func()) {
	if b.profileDir == "" || l.profiled == nil {
		return func() {}
	}
	var saving errgroup.Group
	save := func(from *client, kind, path string) error {
		profile, err := from.do(http.MethodGet, "/debug/pprof/"+path, nil)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(b.profileDir, l.id+"."+kind+".prof"), profile, 0o644)
	}
	for kind, from := range map[string]*client{"cpu": l.profiled, "core": l.profiledCore} {
		if from != nil {
			saving.Go(func() error { return save(from, kind, fmt.Sprintf("profile?seconds=%d", b.profileTime/time.Second)) })
		}
	}
	return func() { harness.Must(t, errors.Join(saving.Wait(), save(l.profiled, "heap", "heap"))) }
}
