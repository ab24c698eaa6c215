// Package traffic has the clients that race for a few small nodes by every route, and those that end pods and change
// nodes meanwhile. They choose by the witness's state, which trails etcd as a scheduler's view does.
package traffic

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/cluster/robustness/internal/witness"
	"berth.dev/berth/test/internal/harness"
)

const (
	// stepTimeout outlasts the guard's timeout, and the longest stall of a fault.
	stepTimeout = 20 * time.Second
	// maxSteps bounds each client, should a run never be stopped.
	maxSteps = 1_000_000
)

// role is what some clients do, again and again, with a pause of about so long in between.
type role struct {
	clients int
	pause   time.Duration
	step    func(*client, context.Context)
}

var roles = []role{
	{2, 10 * time.Millisecond, (*client).addPod},
	{3, 40 * time.Millisecond, (*client).bindInCore},
	{1, 60 * time.Millisecond, (*client).createOnNode},
	{3, 40 * time.Millisecond, (*client).bind},
	{3, 40 * time.Millisecond, (*client).bindSet},
	{1, 40 * time.Millisecond, (*client).preemptForGone},
	{1, 40 * time.Millisecond, (*client).overtake},
	{2, 80 * time.Millisecond, (*client).bindByExtender},
	{3, 150 * time.Millisecond, (*client).tendClaim},
	{2, 20 * time.Millisecond, (*client).endPod},
	{1, 150 * time.Millisecond, (*client).removeTerminating},
	{1, 150 * time.Millisecond, (*client).cancel},
	{1, 400 * time.Millisecond, (*client).changeNode},
}

// Traffic is all the clients.
type Traffic struct {
	// Outage is true while kube-apiserver may be down or starting, and any error may be a true answer.
	Outage atomic.Bool
	// LoseReplies makes clients lose some replies of berth, and send the same binding again.
	// Retries counts those whose lost reply was a success.
	LoseReplies atomic.Bool
	Retries     atomic.Int64
	// Lagging is the door of a replica whose watch of pods is held back, or nil.
	Lagging atomic.Pointer[Door]

	witness          *witness.Witness
	admin, scheduler kubernetes.Interface
	records          typed.PodInterface
	// doors has the replicas, and then the aggregator.
	doors []*Door
	// serial gives tags and names.
	serial  atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
}

// Door is one way for the scheduler's user to reach berth.
type Door struct {
	typed.BerthV1alpha1Interface
	// Closed keeps new calls away.
	Closed atomic.Bool
	// Decided counts the Bindings and Atomic sets that were accepted or refused here, and Accepted the former.
	Decided, Accepted atomic.Int64
}

// Start runs the clients until Stop, or until t ends. Those that place pods have only a scheduler's rights.
func Start(t harness.T, cluster *harness.Cluster, replicas []*harness.Berth, w *witness.Witness, seed uint64) *Traffic {
	scheduler := cluster.User(t, schedulerUser)
	all := &Traffic{
		witness: w, admin: kubernetes.NewForConfigOrDie(once(cluster.Admin)),
		scheduler: kubernetes.NewForConfigOrDie(once(scheduler)),
		records:   clientset.NewForConfigOrDie(once(cluster.Admin)).BerthV1alpha1().Pods(witness.Namespace),
	}
	var urls []string
	for _, replica := range replicas {
		urls = append(urls, replica.URL)
	}
	for _, url := range append(urls, cluster.URL) {
		berth := clientset.NewForConfigOrDie(once(scheduler.At(t, url))).BerthV1alpha1()
		all.doors = append(all.doors, &Door{BerthV1alpha1Interface: berth})
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		cancel()
		all.Stop()
	})
	var id uint64
	for _, r := range roles {
		for range r.clients {
			id++
			c := &client{Traffic: all, id: id, random: rand.New(rand.NewPCG(seed, id))}
			all.running.Go(func() { c.play(ctx, r) })
		}
	}
	return all
}

// once keeps client-go from repeating a call, which would pass off the second answer as the only one.
func once(user *harness.User) *rest.Config {
	config := rest.CopyConfig(user.Config)
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return noRetryAfter{next} })
	return config
}

type noRetryAfter struct{ http.RoundTripper }

func (n noRetryAfter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := n.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Header.Del("Retry-After")
	}
	return response, err
}

// Door returns the way straight to a replica.
func (all *Traffic) Door(replica int) *Door { return all.doors[replica] }

// Stop lets the calls that are under way end, and sends no more.
func (all *Traffic) Stop() {
	all.stopped.Store(true)
	all.running.Wait()
}

// client plays one role.
type client struct {
	*Traffic
	id     uint64
	random *rand.Rand
	// view is the state at the start of the step.
	view history.Objects
	// earlier has some pods that it chose before, whatever has become of them.
	earlier []*history.Pod
}

func (c *client) play(ctx context.Context, r role) {
	for steps := 0; steps < maxSteps && !c.stopped.Load(); steps++ {
		c.view = c.witness.State()
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		r.step(c, step)
		cancel()
		time.Sleep(time.Duration(c.random.Int64N(int64(2 * r.pause))))
	}
}
