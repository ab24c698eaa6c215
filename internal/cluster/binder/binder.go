// Package binder lets a binding name a pod of the cluster. It looks the pod up, checks the
// caller's rights to it, has the ledger decide, and sets the outcome going.
package binder

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/cluster/delivery"
	"berth.dev/berth/internal/cluster/nodes"
	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/fit/volume"
	"berth.dev/berth/internal/ledger"
)

// callsAtOnce bounds the calls to the cluster that one set makes at a time.
const callsAtOnce = 16

// Binder decides bindings of both berth's pods and the cluster's.
type Binder struct {
	Cluster    *core.Cluster
	Ledger     *ledger.Ledger
	Mirror     *nodes.Mirror
	Delivery   *delivery.Controller
	Authorizer authorizer.UnconditionalAuthorizer
	// AskUnnamed lets a right to all pods stand for the right to each.
	AskUnnamed bool
	Commits    Commits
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
	// spared is true if the caller asked to fail the pod, and may not. unlabelled is the same for labelling it.
	spared, unlabelled bool
}

// Bind is as the ledger's. It binds on what the caches say, and reads the cluster before it gives any other answer.
func (b *Binder) Bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
	verdicts, err := b.bind(ctx, set, dryRun)
	for i := range verdicts {
		verdicts[i].Causes = b.naming(ctx, verdicts[i].Causes)
	}
	return verdicts, err
}

func (b *Binder) bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
	if err := b.Ready(); err != nil {
		return nil, &ledger.UnavailableError{Err: err}
	}
	if err := b.findVictims(ctx, &set); err != nil {
		return nil, err
	}
	verdicts := make([]fit.Verdict, len(set.Requests))
	items := make([]*item, len(set.Requests))
	for i, r := range set.Requests {
		items[i] = &item{Request: r, verdict: &verdicts[i]}
		if err := b.lookUp(ctx, core.FromCache, items[i]); err != nil {
			return nil, err
		}
		// An eviction cannot be undone, so it must not be for a pod that has gone or has been bound since it was cached.
		if needsFreshRead(&items[i].Request) || len(set.Victims) > 0 && items[i].Cluster != nil {
			// Once the pod is read afresh a refusal gets no second round, so the node is read too.
			items[i].stale, items[i].staleHost = true, true
		}
	}
	if err := b.decide(ctx, set, items, dryRun); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(verdicts, func(v fit.Verdict) bool { return v.Invalid != nil }) {
		warnOfIgnored(ctx, items)
		b.failPods(ctx, items, dryRun)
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

func (b *Binder) lookUp(ctx context.Context, from core.Freshness, it *item) error {
	pod, err := b.Cluster.Pods.Get(ctx, from, it.Namespace, it.Pod)
	if err == nil {
		it.Cluster, err = b.Cluster.Describe(ctx, from, pod)
	}
	if err != nil {
		return unreadable(err)
	}
	it.cached, it.stale = from == core.FromCache, false
	return nil
}

// lookUpWell reads the cluster if the item is stale, or if what the cache says is not good enough to bind on.
func (b *Binder) lookUpWell(ctx context.Context, it *item) error {
	if !it.stale {
		if err := b.lookUp(ctx, core.FromCache, it); err != nil || it.Cluster != nil && !needsFreshRead(&it.Request) {
			return err
		}
	}
	return b.lookUp(ctx, core.FromCluster, it)
}

// unreadable keeps the cluster's answer to berth from passing for berth's answer to the caller.
func unreadable(err error) error {
	if _, ok := errors.AsType[*ledger.UnavailableError](err); ok {
		return err
	}
	return &ledger.UnavailableError{Err: fmt.Errorf("reading from the cluster: %s", err.Error())}
}

// refresh reads from the cluster all that is marked stale.
func (b *Binder) refresh(ctx context.Context, items []*item) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for _, it := range items {
		if it.stale {
			group.Go(func() error { return b.lookUp(ctx, core.FromCluster, it) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	hosts := map[string]bool{}
	for _, it := range items {
		if it.staleHost && it.Cluster != nil && !hosts[it.Host] {
			hosts[it.Host] = true
			group.Go(func() error { return b.Mirror.Refresh(ctx, it.Host) })
		}
		it.staleHost = false
	}
	if err := group.Wait(); err != nil {
		return unreadable(err)
	}
	return nil
}
