package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// A crowd is a pool whose members each have a label of their own and are all held, and as many claims that wait.
// Beside it is a pool "other", with a free member.
type crowd struct {
	server *harness.Berth
	client *client
	// turnover is of one more claim, and the release that serves it.
	turnover *measurement
}

// waitingJob gives the request for the ith waiter, and how many claims that makes.
type waitingJob func(i int) (path string, body []byte, claims int)

const (
	crowdPoolJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Pool","metadata":{"name":%q},` +
		`"spec":{"namespaces":["*"],"reclaimPolicy":"Reuse","maxPriority":9%s}}`
	labelledMemberJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Member",` +
		`"metadata":{"name":"%s-%d","labels":{"id":"%[2]d"}},"spec":{"pool":%[1]q}}`
	crowdClaims = berthNamespace + "/claims"
)

func selecting(name string, id, priority int) string {
	return fmt.Sprintf(`"metadata":{"name":%q},`+
		`"spec":{"pool":"bench","priority":%d,"selectors":[{"matchLabels":{"id":"%d"}}]}}`, name, priority, id)
}

func selectingJob(i int) (string, []byte, int) {
	return crowdClaims, []byte(claimHead + selecting(fmt.Sprint("waiting-", i), i, 0)), 1
}

func setJob(i int) (string, []byte, int) {
	return berthNamespace + "/claimsets", fmt.Appendf(nil,
		`{"apiVersion":"berth.dev/v1alpha1","kind":"ClaimSet","metadata":{"name":"set-%d"},"claims":[{%s,{%s]}`,
		i, selecting(fmt.Sprint("left-", i), 2*i, 0), selecting(fmt.Sprint("right-", i), 2*i+1, 0)), 2
}

func crowdOf(title, poolFields string, job waitingJob) func(*bench, harness.T) {
	return func(b *bench, t harness.T) {
		small, large := b.crowd(t, title, poolFields, job, 1000), b.crowd(t, title, poolFields, job, 10000)
		b.then(func() {
			b.atMost("A claim and its release, with "+title+": CPU at 10,000 against 1,000",
				large.turnover.cpu.Seconds()/small.turnover.cpu.Seconds(), 1.5)
			large.server.Kill()
			quick := small.restart(t)
			small.server.Kill()
			slow := large.restart(t)
			b.atMost("A restart until the first commit, with "+title+": 10,000 against 1,000",
				slow.Seconds()/quick.Seconds(), 12)
			const target = 250 * time.Millisecond
			wait := large.longestWaitBeside(t)
			b.add("The longest wait of a claim in another pool, with "+title, wait.Round(time.Millisecond).String(),
				"at most "+target.String(), wait <= target)
		})
	}
}

func (b *bench) crowd(t harness.T, title, poolFields string, job waitingJob, size int) *crowd {
	server, c := startBerth(t)
	size = b.count(size)
	for pool, members := range map[string]int{"bench": size, "other": 1} {
		harness.Must(t, c.post(berthRoot+"/pools", fmt.Appendf(nil, crowdPoolJSON, pool, poolFields)))
		c.create(t, berthRoot+"/members", members,
			func(i int) []byte { return fmt.Appendf(nil, labelledMemberJSON, pool, i) })
	}
	c.create(t, crowdClaims, size,
		func(i int) []byte { return []byte(claimHead + selecting(fmt.Sprint("holder-", i), i, 0)) })
	_, _, each := job(0)
	drive(t, manyClients, 0, size/each, func(_, i int) error {
		path, body, _ := job(i)
		return c.post(path, body)
	})
	holder := "holder-0"
	return &crowd{server, c, b.enter(load{
		id: fmt.Sprint("crowd-", size), title: fmt.Sprintf("A claim and its release, %s with %s", thousands(size), title),
		subject: ofBerth, clients: 1, requests: b.count(400), servers: []*harness.Process{server.Process}, profiled: c,
		send: func(_, i int) error {
			next := fmt.Sprint("next-", i)
			if err := c.post(crowdClaims, []byte(claimHead+selecting(next, 0, 1))); err != nil {
				return err
			}
			if _, err := c.do(http.MethodDelete, crowdClaims+"/"+holder, nil); err != nil {
				return err
			}
			holder = next
			return c.awaitBound(next)
		},
	})}
}

func (c *client) awaitBound(claim string) error {
	for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		reply, err := c.do(http.MethodGet, crowdClaims+"/"+claim, nil)
		if err != nil || bytes.Contains(reply, []byte(`"phase":"Bound"`)) {
			return err
		}
	}
	return fmt.Errorf("the claim %s never got a member", claim)
}

// claimElsewhere returns how long a claim in the other pool took to commit, and releases it.
func (c *crowd) claimElsewhere(name string) (time.Duration, error) {
	began := time.Now()
	err := c.client.post(crowdClaims, fmt.Appendf(nil, claimHead+`"metadata":{"name":%q},"spec":{"pool":"other"}}`, name))
	took := time.Since(began)
	if err == nil {
		_, err = c.client.do(http.MethodDelete, crowdClaims+"/"+name, nil)
	}
	return took, err
}

// restart returns the time from the start of the process until it has committed a claim.
func (c *crowd) restart(t harness.T) time.Duration {
	c.server.Kill()
	began := time.Now()
	c.server.Launch(t)
	for harness.Probe(c.server.Config, "/readyz") != nil && time.Since(began) < harness.Patience {
		time.Sleep(10 * time.Millisecond)
	}
	_, err := c.claimElsewhere("first")
	harness.Must(t, err)
	return time.Since(began)
}

// longestWaitBeside claims from the other pool while the crowded one catches up after a start, is changed, and is
// given the largest selector.
func (c *crowd) longestWaitBeside(t harness.T) (longest time.Duration) {
	const phase = 5 * time.Second
	var selectors []string
	for i := range 32 {
		selectors = append(selectors, fmt.Sprintf(`{"matchExpressions":[{"key":"id","operator":"NotIn",`+
			`"values":["%d","a","b","c","d","e"]},{"key":"id","operator":"DoesNotExist"}]}`, i))
	}
	claims := 0
	for _, disturb := range []func() error{
		func() error { return nil },
		func() error {
			_, err := c.client.do(http.MethodPut, berthRoot+"/pools/bench",
				fmt.Appendf(nil, crowdPoolJSON, "bench", `,"maxPerNamespace":99999,"choice":"LeastRecentlyUsed"`))
			return err
		},
		func() error {
			return c.client.post(crowdClaims, fmt.Appendf(nil,
				claimHead+`"metadata":{"name":"choosy"},"spec":{"pool":"bench","selectors":[%s]}}`, strings.Join(selectors, ",")))
		},
	} {
		disturbed := make(chan error, 1)
		go func() { disturbed <- disturb() }()
		for end := time.Now().Add(phase); time.Now().Before(end); claims++ {
			took, err := c.claimElsewhere(fmt.Sprint("beside-", claims))
			harness.Must(t, err)
			longest = max(longest, took)
		}
		harness.Must(t, <-disturbed)
	}
	return longest
}
