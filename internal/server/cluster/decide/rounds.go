package decide

import (
	"context"
	"slices"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// decide goes in rounds. Each that does not stand is followed by what it lacked: the refused requests read afresh,
// then all of them, and once the preflight of a set that would pass. So there are four at most.
func (d *Decider) decide(ctx context.Context, set fit.Set, items []*item, dryRun bool) error {
	for reread := false; len(items) > 0; {
		outcome, err := d.round(ctx, set, items, dryRun)
		if err != nil {
			return err
		}
		var undecided []*item
		for i, it := range items {
			if *it.verdict = outcome.Verdicts[i]; outcome.Vetoed[i] {
				undecided = append(undecided, it)
			} else if it.verdict.InCluster && it.verdict.Pod != nil && !dryRun {
				d.Delivery.Deliver(it.Cluster.Pod.UID)
			}
		}
		if items = undecided; set.Preflight && passes(outcome.Verdicts) {
			if err := d.preflight(ctx, items, set.Victims); err != nil {
				return err
			}
			set.Preflight = false
			continue
		}
		for _, it := range items {
			it.markStale(reread)
		}
		reread = true
	}
	return nil
}

func (d *Decider) round(ctx context.Context, set fit.Set, items []*item, dryRun bool) (ledger.Outcome, error) {
	if err := d.refresh(ctx, items); err != nil {
		return ledger.Outcome{}, err
	}
	set.Requests = make([]fit.Request, len(items))
	cached := map[string]bool{}
	var deletable []*api.Pod
	for i, it := range items {
		if err := d.authorize(ctx, it, set.Atomic); err != nil {
			return ledger.Outcome{}, err
		}
		set.Requests[i], cached[it.Pod] = it.permitted(), it.cached
		if set.WhenBroken == api.WhenBrokenDelete && it.Cluster != nil {
			deletable = append(deletable, it.Cluster.Pod)
		}
	}
	if err := d.mayDelete(ctx, deletable); err != nil {
		return ledger.Outcome{}, err
	}
	return d.Ledger.BindUnless(ctx, set, dryRun, func(requests []fit.Request, verdicts []fit.Verdict) bool {
		for i := range verdicts {
			if cached[requests[i].Pod] && restsOnCluster(&verdicts[i]) {
				return true
			}
		}
		return set.Preflight && passes(verdicts)
	})
}

func passes(verdicts []fit.Verdict) bool {
	return !slices.ContainsFunc(verdicts, func(v fit.Verdict) bool { return v.Result == api.ResultRefused })
}

// restsOnCluster reports whether a verdict binds nothing, and might if the cluster's pod is not as it was taken to be.
func restsOnCluster(v *fit.Verdict) bool {
	return v.Result != api.ResultBound && (v.InCluster || slices.ContainsFunc(v.Causes, func(c world.Cause) bool {
		return c.Type == api.CausePodNotFound || c.Type == api.CauseAmbiguousPod || c.Type == api.CausePreconditionFailed
	}))
}

// markStale marks what must be read afresh after an undecided verdict.
func (it *item) markStale(everything bool) {
	it.stale = it.cached && (everything || restsOnCluster(it.verdict))
	// A pod that the cache lacked has not been held against its node yet.
	it.staleHost = it.stale && slices.ContainsFunc(it.verdict.Causes, func(c world.Cause) bool {
		return isOfTheNodeAlone(c) || c.Type == api.CausePodNotFound
	})
}
