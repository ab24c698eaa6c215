package decide

import (
	"context"
	"slices"
	"sync"
	"time"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// patience is how long a binding waits for those that its scheduler decided first and sent at the same time.
	patience = time.Second
	// pollPause paces the attempts while nothing is committed, for what only a watch will show.
	pollPause = 100 * time.Millisecond
)

// Commits tells those who wait that a pod was placed or freed. Its zero value is ready for use.
type Commits struct {
	mu   sync.Mutex
	next chan struct{}
}

// Observe is an observer for the ledger.
func (c *Commits) Observe(_ *world.World, change world.Edit) {
	if change.Key.Resource == world.Pods || change.Key.Resource == world.Reservations {
		c.Wake()
	}
}

// Wake is for a change that no commit brings about.
func (c *Commits) Wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

func (c *Commits) upcoming() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// attempt decides a set of one. Unless it is final, a refusal stores, counts and tells nothing.
func (d *Decider) attempt(ctx context.Context, set fit.Set, dryRun, final bool) (fit.Verdict, error) {
	outcome, err := d.Ledger.BindUnless(ctx, set, dryRun, func(_ []fit.Request, v []fit.Verdict) bool {
		return !final && v[0].Causes != nil
	})
	if err != nil {
		return fit.Verdict{}, err
	}
	if uid := set.Requests[0].Cluster.Pod.UID; !outcome.Vetoed[0] && !dryRun {
		if d.Settler.Own(uid); outcome.Verdicts[0].Pod != nil {
			d.Delivery.Deliver(uid)
		}
	}
	return outcome.Verdicts[0], nil
}

// patiently repeats an attempt, for a while, as long as it fails only for what other bindings may put right.
func (d *Decider) patiently(ctx context.Context, attempt func() (fit.Verdict, error)) (fit.Verdict, error) {
	for limit := time.Now().Add(patience); ; {
		committed := d.Commits.upcoming()
		verdict, err := attempt()
		settled := slices.ContainsFunc(verdict.Causes, func(c world.Cause) bool { return !c.Unsettled })
		if err != nil || verdict.Causes == nil && verdict.Turn != reservation.Soon || settled || time.Now().After(limit) {
			return verdict, err
		}
		select {
		case <-ctx.Done():
			return verdict, nil
		case <-committed:
		case <-time.After(min(pollPause, time.Until(limit))):
		}
	}
}

// BindPatiently is Bind for one binding of a cluster pod, by UID, from a scheduler that sends its bindings out of
// order. The caller's right to it must have been checked.
func (d *Decider) BindPatiently(ctx context.Context, r fit.Request, deadline time.Time) (fit.Verdict, error) {
	r.Assuming = true
	it := &item{Request: r}
	if err := d.lookUpForBinding(ctx, it); err != nil {
		return fit.Verdict{}, err
	}
	if it.Cluster != nil && it.Cluster.Pod.UID == *r.Preconditions.UID {
		set := fit.Set{Requests: []fit.Request{it.Request}, Deadline: deadline}
		verdict, err := d.patiently(ctx, func() (fit.Verdict, error) { return d.attempt(ctx, set, false, false) })
		if err != nil || verdict.Result == api.ResultBound {
			return verdict, err
		}
	}
	verdicts, err := d.bind(ctx, fit.Set{Requests: []fit.Request{r}, Deadline: deadline}, false)
	if err != nil {
		return fit.Verdict{}, err
	}
	return verdicts[0], nil
}
