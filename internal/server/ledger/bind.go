package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Bind decides and commits a set, and returns a verdict for each of its requests. Errors are as for Decide.
// An Atomic set is never split. Any other that is too large is committed in parts, in order.
func (l *Ledger) Bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
	outcome, err := l.BindUnless(ctx, set, dryRun, func([]fit.Request, []fit.Verdict) bool { return false })
	return outcome.Verdicts, err
}

// Veto reports whether the verdicts that were decided together must not stand.
// It runs on the ledger's goroutine, as a rule does.
type Veto func([]fit.Request, []fit.Verdict) bool

// Outcome has an entry in each list for each request of a set.
type Outcome struct {
	Verdicts []fit.Verdict
	// Vetoed is true for the verdicts that did not stand. Nothing of those was stored or told.
	Vetoed []bool
}

// BindUnless is Bind for a caller who may want to ask again with better facts.
func (l *Ledger) BindUnless(ctx context.Context, set fit.Set, dryRun bool, veto Veto) (Outcome, error) {
	options := Options{DryRun: dryRun, Weight: len(set.Requests), Lane: BindingLane, indivisible: set.Atomic}
	timed := set
	if !set.Deadline.IsZero() {
		timed.Deadline = l.clusterNow().Add(time.Until(set.Deadline))
	}
	outcome, err := Decide(ctx, l, options, func(tx *world.Tx) Outcome {
		verdicts := fit.BindWithinLimit(tx, timed)
		if verdicts == nil {
			return Outcome{}
		}
		vetoed := veto(set.Requests, verdicts)
		if vetoed {
			tx.Rollback()
		}
		return Outcome{verdicts, slices.Repeat([]bool{vetoed}, len(verdicts))}
	})
	if err == nil && outcome.Verdicts == nil {
		err = &TooLargeError{}
	}
	if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge && !set.Atomic && len(set.Requests) > 1 {
		return l.bindInHalves(ctx, set, dryRun, veto)
	}
	if err == nil && !dryRun && !slices.Contains(outcome.Vetoed, true) {
		report(set, outcome.Verdicts)
	}
	return outcome, err
}

func (l *Ledger) bindInHalves(ctx context.Context, set fit.Set, dryRun bool, veto Veto) (all Outcome, err error) {
	for half := range slices.Chunk(set.Requests, (len(set.Requests)+1)/2) {
		part := set
		part.Requests = half
		outcome, err := l.BindUnless(ctx, part, dryRun, veto)
		if err != nil && all.Verdicts != nil {
			// The other errors promise that nothing was stored.
			return Outcome{}, &UnavailableError{Err: errors.New("the set was stopped part way: " + err.Error())}
		}
		if err != nil {
			return Outcome{}, err
		}
		all = Outcome{append(all.Verdicts, outcome.Verdicts...), append(all.Vetoed, outcome.Vetoed...)}
	}
	return all, nil
}

func report(set fit.Set, verdicts []fit.Verdict) {
	// The guard has metrics of its own.
	if set.Guard != nil || slices.ContainsFunc(verdicts, func(v fit.Verdict) bool {
		return v.Invalid != nil || v.Unauthorized != nil
	}) {
		return
	}
	voided := set.Atomic && slices.ContainsFunc(verdicts, func(v fit.Verdict) bool {
		return v.Result == api.ResultRefused
	})
	for i, verdict := range verdicts {
		result := verdict.Result
		if voided {
			result = api.ResultRefused
		}
		bindings[result].Inc()
		countRefusal(verdict.Causes)
		if log := klog.V(4); verdict.Causes != nil && log.Enabled() {
			r := &set.Requests[i]
			log.InfoS("Refused a binding", "pod", klog.KRef(r.Namespace, r.Pod), "host", r.Host, "causes",
				world.Summary(verdict.Causes))
		}
	}
}
