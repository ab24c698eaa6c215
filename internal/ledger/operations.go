package ledger

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/fit"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Bind decides and commits a set, and returns a verdict for each of its requests. Errors are as for Decide.
// An Atomic set is never split. Any other that is too large for etcd is committed in parts, in order.
func (l *Ledger) Bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
	options := Options{DryRun: dryRun, Weight: len(set.Requests), indivisible: set.Atomic}
	verdicts, err := Decide(ctx, l, options, func(tx *fit.Tx) []fit.Verdict { return fit.Bind(tx, set) })
	if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge && !set.Atomic && len(set.Requests) > 1 {
		return l.bindInHalves(ctx, set)
	}
	if err == nil && !dryRun {
		report(set, verdicts)
	}
	return verdicts, err
}

func (l *Ledger) bindInHalves(ctx context.Context, set fit.Set) ([]fit.Verdict, error) {
	var all []fit.Verdict
	for half := range slices.Chunk(set.Requests, (len(set.Requests)+1)/2) {
		verdicts, err := l.Bind(ctx, fit.Set{Name: set.Name, Requests: half}, false)
		if err != nil && all != nil {
			// The other errors promise that nothing was stored.
			return nil, &UnavailableError{Err: errors.New("the set was stopped part way: " + err.Error())}
		}
		if err != nil {
			return nil, err
		}
		all = append(all, verdicts...)
	}
	return all, nil
}

func report(set fit.Set, verdicts []fit.Verdict) {
	if slices.ContainsFunc(verdicts, func(v fit.Verdict) bool { return v.Invalid != nil || v.Undecided }) {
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
				fit.Summary(verdict.Causes))
		}
	}
}

// CreatePod stores a pod that names its host: Bound if the host admits it, and otherwise Failed.
func (l *Ledger) CreatePod(ctx context.Context, pod *api.Pod, dryRun bool) (fit.Answer[*api.Pod], error) {
	return Decide(ctx, l, Options{DryRun: dryRun}, func(tx *fit.Tx) fit.Answer[*api.Pod] { return fit.Admit(tx, pod) })
}

// CreateMember stores a member, which may go straight to a waiting claim.
func (l *Ledger) CreateMember(ctx context.Context, member *api.Member, dryRun bool) (fit.Answer[*api.Member], error) {
	return Decide(ctx, l, Options{DryRun: dryRun}, func(tx *fit.Tx) fit.Answer[*api.Member] {
		return fit.CreateMember(tx, member)
	})
}

// CreateClaim stores a claim, with a member if one is free for it.
func (l *Ledger) CreateClaim(ctx context.Context, claim *api.Claim, dryRun bool) (fit.Answer[*api.Claim], error) {
	type step struct {
		answer fit.Answer[*api.Claim]
		more   bool
	}
	for {
		s, err := Decide(ctx, l, Options{DryRun: dryRun, current: true}, func(tx *fit.Tx) (s step) {
			s.answer, s.more = fit.CreateClaim(tx, claim)
			for s.more && dryRun {
				s.answer, s.more = fit.CreateClaim(tx, claim)
			}
			return s
		})
		if s.more {
			continue
		}
		if !dryRun {
			countRefusal(s.answer.Causes)
		}
		return s.answer, err
	}
}

// Renew restarts a claim's lease.
func (l *Ledger) Renew(
	ctx context.Context, namespace, name string, want metav1.Preconditions, dryRun bool,
) (fit.Answer[*api.Claim], error) {
	return Decide(ctx, l, Options{DryRun: dryRun}, func(tx *fit.Tx) fit.Answer[*api.Claim] {
		return fit.Renew(tx, fit.ClaimKey(namespace, name), want)
	})
}
