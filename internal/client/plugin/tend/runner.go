// Package tend installs, cleans and tears down the members of a pool. Any number of runners may share a pool: each
// takes a member by writing a lease into its annotations, and every write carries the version that it is based on.
package tend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
)

// Command works on a member, and returns once nothing of it runs any more. When stop is closed it is to end soon, and
// when kill is, at once. The text of an error becomes the member's message.
type Command func(member *v1alpha1.Member, secrets map[string]string, stop, kill <-chan struct{}) (Installed, error)

// Installed is what an install has to say. Its details, unless nil, replace the member's. Its secrets are added.
type Installed struct{ Details, Secrets map[string]string }

// Runner tends one pool.
type Runner struct {
	API  typed.BerthV1alpha1Interface
	Pool string
	// ID differs from that of every other runner.
	ID string
	// Commands need not have every task. The others are left to someone else.
	Commands map[Task]Command
	Parallel int
	// Lease is how long others wait for a heartbeat before they take over.
	Lease time.Duration
	Log   func(member, text string)

	members cache.Store
	// finalizers has those of each template that the runner has seen, since members outlive their template.
	finalizers   []string
	jobs         map[types.UID]*job
	observations map[types.UID]observation
}

// observation is what a runner remembers of a member.
type observation struct {
	// lease has been the member's annotation since then, by the runner's own clock.
	lease string
	since time.Time
	// outdated is a version that the runner found replaced at that time. A restore can bring it back.
	outdated   string
	outdatedAt time.Time
	// teardowns counts the runner's attempts, so that those that hang do not keep the others waiting.
	teardowns int
}

const (
	// rescanPeriod is how soon a lease that has run out is noticed.
	rescanPeriod = 500 * time.Millisecond
	// watchLag is how long an outdated version is put down to the watch. To try it too soon costs one refused write.
	watchLag = 5 * time.Second
)

// Run works until the context ends, and then stops the commands and gives their members back. It outlasts any outage,
// and fails only if the pool is not there at the start, or the caller lacks a right.
func (r *Runner) Run(ctx context.Context) error {
	pool, err := r.API.Pools().Get(ctx, r.Pool, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if r.finalizers = pool.Spec.Template.Finalizers; r.Commands[Teardown] != nil && len(r.finalizers) == 0 {
		r.Log(r.Pool, "Warning: the pool has no spec.template.finalizers, so its members go without a teardown")
	}
	working, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	changed := make(chan struct{}, 1)
	pools := r.watch(working, "pools", &v1alpha1.Pool{}, metav1.ObjectNameField, changed, fail)
	r.members = r.watch(working, "members", &v1alpha1.Member{}, "spec.pool", changed, fail)
	r.jobs = map[types.UID]*job{}
	ended := make(chan *job, r.Parallel)
	var running sync.WaitGroup
	for working.Err() == nil {
		r.noteFinalizers(pools)
		for _, j := range r.scan() {
			running.Go(func() {
				if err := j.run(working); apierrors.IsForbidden(err) {
					fail(err)
				}
				ended <- j
			})
		}
		select {
		case j := <-ended:
			delete(r.jobs, j.member.UID)
			if seen := r.observations[j.member.UID]; j.outdated {
				if j.task == Teardown {
					seen.teardowns++
				}
				seen.outdated, seen.outdatedAt = j.member.ResourceVersion, time.Now()
				r.observations[j.member.UID] = seen
			}
		case <-changed:
		case <-time.After(rescanPeriod):
		case <-working.Done():
		}
	}
	if running.Wait(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(working)
}

// watch keeps a copy of the objects whose field names the pool.
func (r *Runner) watch(
	ctx context.Context, resource string, example runtime.Object, field string, changed chan<- struct{}, fail func(error),
) cache.Store {
	informer := cache.NewSharedInformer(cache.NewListWatchFromClient(r.API.RESTClient(), resource, "",
		fields.OneTermEqualSelector(field, r.Pool)), example, 0)
	// Neither call fails before the informer runs.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { notify(changed) }, UpdateFunc: func(_, _ any) { notify(changed) },
		DeleteFunc: func(any) { notify(changed) },
	})
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if apierrors.IsForbidden(err) {
			fail(err)
		} else if ctx.Err() == nil {
			r.Log(r.Pool, fmt.Sprintf("Warning: watching %s: %v", resource, err))
		}
	})
	go informer.RunWithContext(ctx)
	return informer.GetStore()
}

func notify(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (r *Runner) noteFinalizers(pools cache.Store) {
	for _, pool := range pools.List() {
		all := slices.Concat(r.finalizers, pool.(*v1alpha1.Pool).Spec.Template.Finalizers)
		r.finalizers = slices.Compact(slices.Sorted(slices.Values(all)))
	}
}

// scan returns new jobs for the members that have waited longest, and alerts the jobs whose member has changed.
func (r *Runner) scan() []*job {
	var ready []*job
	observations, unchanged := map[types.UID]observation{}, map[*job]bool{}
	for _, item := range r.members.List() {
		member := item.(*v1alpha1.Member)
		seen := r.observations[member.UID]
		if current := member.Annotations[v1alpha1.TendLeaseAnnotation]; current != seen.lease {
			seen.lease, seen.since = current, time.Now()
		}
		observations[member.UID] = seen
		task := taskOf(member, r.finalizers)
		switch j := r.jobs[member.UID]; {
		case j != nil:
			unchanged[j] = member.ResourceVersion == j.member.ResourceVersion || j.owns(member) && j.applies(member)
		case r.Commands[task] == nil || member.ResourceVersion == seen.outdated && time.Since(seen.outdatedAt) < watchLag:
		case seen.lease == "" || time.Since(seen.since) >= durationOf(seen.lease, r.Lease):
			ready = append(ready, &job{
				runner: r, task: task, member: member, finalizers: r.finalizers, alert: make(chan struct{}, 1),
			})
		}
	}
	r.observations = observations
	for _, j := range r.jobs {
		if !unchanged[j] {
			notify(j.alert)
		}
	}
	slices.SortFunc(ready, func(a, b *job) int {
		return cmp.Or(cmp.Compare(observations[a.member.UID].teardowns, observations[b.member.UID].teardowns),
			waitingSince(a.member).Compare(waitingSince(b.member)))
	})
	ready = ready[:min(len(ready), r.Parallel-len(r.jobs))]
	for _, j := range ready {
		r.jobs[j.member.UID] = j
	}
	return ready
}
