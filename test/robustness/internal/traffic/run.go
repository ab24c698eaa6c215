// Package traffic drives replicas of berth with racing clients and watchers, and records a history.
package traffic

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/model"
)

const roamingClients = 2

// Run is traffic in progress, in worlds of its own.
type Run struct {
	options  Options
	replicas []rest.Interface
	etcd     *clientv3.Client
	worlds   []world
	watchers []*watcher
	began    time.Time
	tags     atomic.Int64
	draining atomic.Bool

	clients, watching, witnessing group

	mu      sync.Mutex
	history history.History
	// store is the objects as of the revision witnessed.
	store     history.Store
	witnessed int64
	// answers counts the known outcomes of each replica.
	answers []int
	stalls  []stalls
	resumed time.Duration
	unknown []model.Request
}

// group is goroutines that are stopped together.
type group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (g *group) start(t harness.T, work func(context.Context)) {
	if g.ctx == nil {
		g.ctx, g.cancel = context.WithCancel(context.Background())
		t.Cleanup(g.stop)
	}
	g.running.Go(func() { work(g.ctx) })
}

func (g *group) stop() {
	g.cancel()
	g.running.Wait()
}

// Start makes the worlds and starts the traffic.
func Start(t harness.T, options Options, replicas []rest.Interface, etcd *clientv3.Client) *Run {
	t.Helper()
	r := &Run{
		options: options, replicas: replicas, etcd: etcd, began: time.Now(), store: history.Store{},
		answers: make([]int, len(replicas)), stalls: make([]stalls, len(replicas)),
	}
	random := rand.New(rand.NewPCG(options.Seed, 0))
	dice := func() *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }
	r.worlds = options.worlds(random)
	for _, w := range r.worlds {
		r.history.Worlds = append(r.history.Worlds, history.World{Rules: w.rules})
	}
	start := r.revision(t)
	r.witnessed = start
	r.witnessing.start(t, func(ctx context.Context) { r.witness(ctx, start) })
	for _, resource := range model.Resources {
		w := &watcher{run: r, resource: resource, random: dice(), position: start<<history.IndexBits + history.LastIndex}
		r.watchers = append(r.watchers, w)
		r.watching.start(t, w.follow)
	}
	for _, w := range r.worlds {
		furnish(t, r.caller(w, w.number%len(replicas)))
	}
	for _, w := range r.worlds {
		for n := range len(replicas) + roamingClients {
			r.clients.start(t, (&client{run: r, world: w, number: n, random: dice()}).work)
		}
	}
	return r
}

func furnish(t harness.T, c caller) {
	create := func(resource model.Resource, object runtime.Object) {
		harness.Eventually(t, "a world's "+string(resource), func() error {
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			defer cancel()
			if err := c.create(ctx, resource, object); !apierrors.IsAlreadyExists(err) {
				return err
			}
			return nil
		})
	}
	create("pools", c.pool())
	for n := range model.Hosts {
		create(model.HostResource, c.host(n+1))
	}
	for n := range model.Members {
		create(model.MemberResource, c.member(n+1))
	}
}

func (r *Run) caller(w world, replica int) caller { return caller{w, r.replicas[replica], r.began} }

func (r *Run) now() time.Duration { return time.Since(r.began) }

func (r *Run) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *Run) surprise(err error) {
	r.locked(func() { r.history.Surprises = append(r.history.Surprises, err.Error()) })
}

// await runs check under the lock until it passes.
func (r *Run) await(t harness.T, what string, check func() error) {
	t.Helper()
	harness.Eventually(t, what, func() (err error) {
		r.locked(func() { err = check() })
		return err
	})
}

// Progress waits until each of these replicas has given n more answers.
func (r *Run) Progress(t harness.T, n int, replicas ...int) {
	t.Helper()
	var before []int
	r.locked(func() { before = slices.Clone(r.answers) })
	r.await(t, "answers", func() error {
		for _, replica := range replicas {
			if got := r.answers[replica] - before[replica]; got < n {
				return fmt.Errorf("replica %d gave %d of %d", replica, got, n)
			}
		}
		return nil
	})
}

// Answers counts the calls so far whose clients were told the outcome.
func (r *Run) Answers() (n int) {
	r.locked(func() {
		for _, answers := range r.answers {
			n += answers
		}
	})
	return n
}

// AllowExpiry excuses the watches of this run that end with 410.
func (r *Run) AllowExpiry() { r.locked(func() { r.history.MayExpire = true }) }

// Save writes the history so far to a file.
func (r *Run) Save(file string) (err error) {
	r.locked(func() { err = r.history.Save(file) })
	return err
}

// Unknown counts the calls so far whose clients were not told the outcome.
func (r *Run) Unknown() (n int) {
	r.locked(func() { n = len(r.unknown) })
	return n
}

// LeftUnknown reports whether these values for etcd hold a binding whose client was not told the outcome.
func (r *Run) LeftUnknown(values [][]byte) (found bool) {
	r.locked(func() {
		found = slices.ContainsFunc(r.unknown, func(request model.Request) bool {
			return !request.DryRun && binds(values, tagText(r.options.Name, request.Tag))
		})
	})
	return found
}

// HasBinding reports whether the values of one of the ledger's commits hold a binding.
func HasBinding(values [][]byte) bool { return binds(values, "-tag-") }

func binds(values [][]byte, tag string) bool {
	return slices.ContainsFunc(values, func(value []byte) bool {
		var pod api.Pod
		return bytes.Contains(value, []byte(tag)) && harness.DecodeStored(value, &pod) == nil && pod.Kind == "Pod" &&
			pod.Status.Phase == api.PodBound
	})
}

// Finish goes on until the traffic has been varied enough, and then stops it. It waits for the server's loops
// and for the watchers, reads every world from every replica, and returns the history.
func (r *Run) Finish(t harness.T) *history.History {
	t.Helper()
	r.await(t, "enough traffic", func() error { return r.history.Tally().Enough() })
	r.draining.Store(true)
	r.clients.stop()
	r.CatchUp(t)
	r.await(t, "the server's loops to finish", r.settled)
	for _, w := range r.worlds {
		reader := &client{run: r, world: w}
		for replica := range r.replicas {
			for _, resource := range model.Resources {
				harness.Eventually(t, "a last list", func() error {
					if !reader.list(replica, resource, false) {
						return fmt.Errorf("replica %d does not list %s", replica, resource)
					}
					return nil
				})
			}
		}
	}
	r.await(t, "the watchers to see the last change", r.watchedToTheEnd)
	r.watching.stop()
	r.CatchUp(t)
	r.witnessing.stop()
	return &r.history
}

func (r *Run) settled() error {
	for _, w := range r.worlds {
		if state := r.store.State(w.number, w.rules); !w.rules.Settled(state) {
			return fmt.Errorf("world %d, %+v, is %+v", w.number, w.rules, state)
		}
	}
	return nil
}

func (r *Run) watchedToTheEnd() error {
	for _, commit := range r.history.Commits {
		for _, event := range commit.Events {
			behind := func(w *watcher) bool { return w.resource == event.Resource && w.position < event.Version }
			if slices.ContainsFunc(r.watchers, behind) {
				return fmt.Errorf("no watch has delivered %+v", event)
			}
		}
	}
	return nil
}
