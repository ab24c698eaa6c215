// Package decide has the ledger decide on pods of the cluster, for every route. It looks a pod up, and sets the outcome
// going. It grants on what the caches say, and reads the cluster before it refuses, so no rule knows of caches.
package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/volume"
	"berth.dev/berth/internal/server/cluster/audit"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/delivery"
	"berth.dev/berth/internal/server/cluster/nodes"
	"berth.dev/berth/internal/server/cluster/rights"
	"berth.dev/berth/internal/server/cluster/settle"
	"berth.dev/berth/internal/server/ledger"
)

// callsAtOnce bounds the calls to the cluster that one set makes at a time.
const callsAtOnce = 16

// Decider decides bindings of both berth's pods and the cluster's.
type Decider struct {
	Cluster  *core.Cluster
	Ledger   *ledger.Ledger
	Mirror   *nodes.Mirror
	Delivery *delivery.Controller
	Settler  *settle.Settler
	Auditor  *audit.Auditor
	Rights   rights.Checker
	Commits  Commits
	// Ready returns an error while decisions would rest on a part of the cluster only.
	Ready func() error
}

// item is one request of a set, on its way to a verdict.
type item struct {
	fit.Request
	verdict *fit.Verdict
	// cached says that Cluster, or its absence, comes from a cache. That is good enough to bind on, and not to refuse on.
	cached bool
	// stale asks for the pod to be read from the cluster before the next decision, and staleHost for the node.
	stale, staleHost bool
	// mayNotFail is true if the caller asked to fail the pod, and lacks the right. mayNotLabel is the same for labels.
	mayNotFail, mayNotLabel bool
}

// Bind is as the ledger's. It binds on what the caches say, and reads the cluster before it gives any other answer.
func (d *Decider) Bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
	verdicts, err := d.bind(ctx, set, dryRun)
	for i := range verdicts {
		verdicts[i].Causes = d.Rights.Naming(ctx, verdicts[i].Causes)
	}
	return verdicts, err
}

func (d *Decider) bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
	if err := d.Ready(); err != nil {
		return nil, &ledger.UnavailableError{Err: err}
	}
	if err := d.findVictims(ctx, &set); err != nil {
		return nil, err
	}
	verdicts := make([]fit.Verdict, len(set.Requests))
	items := make([]*item, len(set.Requests))
	for i, r := range set.Requests {
		items[i] = &item{Request: r, verdict: &verdicts[i]}
		if err := d.lookUp(ctx, core.FromCache, items[i]); err != nil {
			return nil, err
		}
		// An eviction cannot be undone, so it must not be for a pod that has gone or has been bound since it was cached.
		if needsFreshRead(&items[i].Request) || len(set.Victims) > 0 && items[i].Cluster != nil {
			// Once the pod is read afresh a refusal gets no second round, so the node is read too.
			items[i].stale, items[i].staleHost = true, true
		}
	}
	if err := d.decide(ctx, set, items, dryRun); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(verdicts, func(v fit.Verdict) bool { return v.Invalid != nil }) {
		warnOfIgnored(ctx, items)
		d.failPods(ctx, items, dryRun)
	}
	return verdicts, nil
}

// needsFreshRead reports whether a cache that lags could make a request pass that should not, or take the wrong volume
// or device.
func needsFreshRead(r *fit.Request) bool {
	return r.Cluster != nil &&
		(r.Preconditions.ResourceVersion != nil || len(r.Cluster.DeviceClaims) > 0 ||
			slices.ContainsFunc(r.Cluster.Claims, func(c constraint.VolumeClaim) bool {
				return c.Claim != nil && !volume.ClaimBound(c.Claim)
			}))
}

func (d *Decider) lookUp(ctx context.Context, from core.Freshness, it *item) error {
	pod, err := d.Cluster.Pods.Get(ctx, from, it.Namespace, it.Pod)
	if err == nil {
		it.Cluster, err = d.Cluster.Describe(ctx, from, pod)
	}
	if err != nil {
		return unreadable(err)
	}
	it.cached, it.stale = from == core.FromCache, false
	return nil
}

// lookUpForBinding reads the cluster if the item is stale, or if what the cache says is not good enough to bind on.
func (d *Decider) lookUpForBinding(ctx context.Context, it *item) error {
	if !it.stale {
		if err := d.lookUp(ctx, core.FromCache, it); err != nil || it.Cluster != nil && !needsFreshRead(&it.Request) {
			return err
		}
	}
	return d.lookUp(ctx, core.FromCluster, it)
}

// unreadable keeps the cluster's answer to berth from passing for berth's answer to the caller.
func unreadable(err error) error {
	if _, ok := errors.AsType[*ledger.UnavailableError](err); ok {
		return err
	}
	return &ledger.UnavailableError{Err: fmt.Errorf("reading from the cluster: %s", err.Error())}
}

// refresh reads from the cluster all that is marked stale.
func (d *Decider) refresh(ctx context.Context, items []*item) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for _, it := range items {
		if it.stale {
			group.Go(func() error { return d.lookUp(ctx, core.FromCluster, it) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	hosts := map[string]bool{}
	for _, it := range items {
		if it.staleHost && it.Cluster != nil && !hosts[it.Host] {
			hosts[it.Host] = true
			group.Go(func() error { return d.Mirror.Refresh(ctx, it.Host) })
		}
		it.staleHost = false
	}
	if err := group.Wait(); err != nil {
		return unreadable(err)
	}
	return nil
}
