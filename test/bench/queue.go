package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/test/internal/harness"
)

const (
	queuePoolJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Pool","metadata":{"name":"bench"},` +
		`"spec":{"namespaces":["*"],"reclaimPolicy":"Reuse","maxPriority":9}}`
	sizedMemberJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Member","metadata":{"name":"member-%d"},` +
		`"spec":{"pool":"bench","capacity":{"cpu":"1000","storage":"100Gi"}}}`
	claimHead = `{"apiVersion":"berth.dev/v1alpha1","kind":"Claim",`
)

// hopelessClaim asks for amounts of its own, which no member has. Its CPU fits, so the order by size skips no member.
func hopelessClaim(i int) []byte {
	return fmt.Appendf(nil, claimHead+`"metadata":{"name":"waiting-%d"},`+
		`"spec":{"pool":"bench","requests":{"cpu":"%[1]dm","storage":"%dGi"}}}`, i, 101+i)
}

func (b *bench) manyWaiting(t harness.T) {
	fewClaim, fewBinding := b.behindWaiting(t, 200)
	manyClaim, manyBinding := b.behindWaiting(t, 10000)
	b.then(func() {
		b.atMost("One more claim: p50 with 10,000 waiting against 200", manyClaim.p50.Seconds()/fewClaim.p50.Seconds(), 2)
		b.atMost("A binding beside 8 clients that claim: p50 with 10,000 waiting against 200",
			manyBinding.p50.Seconds()/fewBinding.p50.Seconds(), 2)
	})
}

// behindWaiting measures a claim, and an unrelated binding beside more claims, while 500 free members satisfy none of
// those that wait. The added claims are dry runs, which take the same decision and keep the queue at its length.
func (b *bench) behindWaiting(t harness.T, waiting int) (claim, binding *measurement) {
	const rivals = 8
	waiting = b.count(waiting)
	start := func() (*harness.Berth, *client) {
		server, c := startBerth(t)
		harness.Must(t, c.post(berthRoot+"/pools", []byte(queuePoolJSON)))
		c.create(t, berthRoot+"/members", 500, func(i int) []byte { return fmt.Appendf(nil, sizedMemberJSON, i) })
		c.create(t, berthNamespace+"/claims", waiting, hopelessClaim)
		return server, c
	}
	oneMore := func(c *client, i int) error {
		reply, err := c.do(http.MethodPost, berthNamespace+"/claims?dryRun=All", hopelessClaim(waiting+i))
		if err == nil && !bytes.Contains(reply, []byte(`"phase":"Pending"`)) {
			return fmt.Errorf("no member suits the claim, but it is not Pending: %s", reply)
		}
		return err
	}
	server, c := start()
	claim = b.enter(load{
		id: fmt.Sprint("waiting-", waiting), title: fmt.Sprintf("One more claim, %s waiting", thousands(waiting)),
		subject: ofBerth, clients: 1, requests: b.count(400), servers: []*harness.Process{server.Process}, profiled: c,
		send: func(_, i int) error { return oneMore(c, i) },
	})
	p := newFleet(t, c, berthAPI, b.hosts(50)).pending(t, "pod", b.count(400))
	beside := p.singles(fmt.Sprint("beside-", waiting),
		fmt.Sprintf("A binding beside %d claims, %s waiting", rivals, thousands(waiting)), 1, server.Process)
	beside.send = func(_, i int) error {
		var group errgroup.Group
		for rival := range rivals {
			group.Go(func() error { return oneMore(c, i*rivals+rival) })
		}
		return errors.Join(p.bind(c, i), group.Wait())
	}
	b.then(func() { p.check(t) })
	return claim, b.enter(beside)
}

func (b *bench) longQueue(t harness.T) {
	few, many := b.releases(t, 100), b.releases(t, 10000)
	b.then(func() {
		b.atMost("A release serves the next: p50 with 10,000 waiting against 100", many.p50.Seconds()/few.p50.Seconds(), 2)
	})
}

// job is a claim or, one time in four, a set of two. Each has a shape of its own, and one of ten priorities.
func job(i int) (path string, body []byte) {
	entry := func(part int) string {
		return fmt.Sprintf(`"metadata":{"name":"job-%d-%d"},`+
			`"spec":{"pool":"bench","priority":%d,"requests":{"storage":"%[1]dKi"}}}`, i, part, i%10)
	}
	if i%4 != 0 {
		return berthNamespace + "/claims", []byte(claimHead + entry(0))
	}
	return berthNamespace + "/claimsets", fmt.Appendf(nil,
		`{"apiVersion":"berth.dev/v1alpha1","kind":"ClaimSet","metadata":{"name":"job-%d"},"claims":[{%s,{%s]}`,
		i, entry(0), entry(1))
}

// releases measures the time from deleting the Bound claims until a watcher sees the next one Bound. It includes
// adding a job for each that ends, which keeps the queue at its length.
func (b *bench) releases(t harness.T, waiting int) *measurement {
	server, c := startBerth(t)
	waiting = max(100, int(float64(waiting)*b.scale))
	harness.Must(t, c.post(berthRoot+"/pools", []byte(queuePoolJSON)))
	drive(t, manyClients, 0, waiting, func(_, i int) error { return c.post(job(i)) })
	c.create(t, berthRoot+"/members", 2, func(i int) []byte { return fmt.Appendf(nil, memberJSON, i) })
	h, jobs := watchHolders(t, c), waiting
	harness.Must(t, h.awaitBound())
	return b.enter(load{
		id: fmt.Sprint("queue-", waiting), title: fmt.Sprintf("Release to next holder, %s waiting", thousands(waiting)),
		subject: ofBerth, clients: 1, requests: b.count(400), servers: []*harness.Process{server.Process}, profiled: c,
		send: func(_, _ int) error {
			for _, name := range h.take() {
				if strings.HasSuffix(name, "-0") {
					if err := c.post(job(jobs)); err != nil {
						return err
					}
					jobs++
				}
				if _, err := c.do(http.MethodDelete, berthNamespace+"/claims/"+name, nil); err != nil {
					return err
				}
			}
			return h.awaitBound()
		},
	})
}

// holders follows the Bound claims of a pool of two members.
type holders struct {
	bound chan string
	names []string
}

func watchHolders(t harness.T, c *client) *holders {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	response, err := c.send(ctx, http.MethodGet,
		berthNamespace+"/claims?watch=true&fieldSelector=status.phase%3DBound", nil)
	harness.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	h := &holders{bound: make(chan string, 2)}
	go func() {
		defer close(h.bound)
		for events := json.NewDecoder(response.Body); ; {
			var event struct {
				Type   string
				Object object
			}
			if events.Decode(&event) != nil {
				return
			}
			if event.Type == "ADDED" {
				h.bound <- event.Object.Metadata.Name
			}
		}
	}()
	return h
}

func (h *holders) awaitBound() error {
	select {
	case name, open := <-h.bound:
		if !open {
			return errors.New("the watch of claims ended")
		}
		h.names = append(h.names, name)
		return nil
	case <-time.After(harness.Patience):
		return errors.New("members were released, but no waiting claim got one")
	}
}

// take returns the claims that have been seen Bound since the last call.
func (h *holders) take() []string {
	for len(h.bound) > 0 {
		h.names = append(h.names, <-h.bound)
	}
	names := h.names
	h.names = nil
	return names
}
