package ledger

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CreatePod stores a pod that names its host: Bound if the host admits it, and otherwise Failed.
func (l *Ledger) CreatePod(ctx context.Context, pod *api.Pod, dryRun bool) (world.Answer[*api.Pod], error) {
	return Decide(ctx, l, Options{DryRun: dryRun, Lane: BindingLane}, func(tx *world.Tx) world.Answer[*api.Pod] {
		return fit.Admit(tx, pod)
	})
}

// CreateMember stores a member, which may go straight to a waiting claim.
func (l *Ledger) CreateMember(ctx context.Context, member *api.Member, dryRun bool) (world.Answer[*api.Member], error) {
	return Decide(ctx, l, Options{DryRun: dryRun, Lane: member.Spec.Pool}, func(tx *world.Tx) world.Answer[*api.Member] {
		return pool.CreateMember(tx, member)
	})
}

// CreateClaim stores a claim, with a member if one is free for it.
func (l *Ledger) CreateClaim(ctx context.Context, claim *api.Claim, dryRun bool) (world.Answer[*api.Claim], error) {
	options := Options{DryRun: dryRun, Lane: claim.Spec.Pool, current: true}
	answer, err := Decide(ctx, l, options, func(tx *world.Tx) world.Answer[*api.Claim] {
		return pool.CreateClaim(tx, claim)
	})
	if !dryRun {
		countRefusal(answer.Causes)
	}
	return answer, err
}

// CreateClaimSet stores the claims of a set in one transaction, with their members if all can have one.
func (l *Ledger) CreateClaimSet(ctx context.Context, set pool.ClaimSet, dryRun bool) (pool.SetAnswer, error) {
	options := Options{
		DryRun: dryRun, Weight: len(set.Claims), Lane: set.Claims[0].Spec.Pool, current: true, indivisible: true,
	}
	answer, err := Decide(ctx, l, options, func(tx *world.Tx) pool.SetAnswer { return pool.CreateClaimSet(tx, set) })
	if !dryRun {
		countRefusal(slices.Concat(answer.Causes...))
	}
	return answer, err
}

// ExplainClaim says why a claim waits, from a current view. It returns nil if there is no such claim.
func (l *Ledger) ExplainClaim(ctx context.Context, namespace, name string) (*api.Explanation, error) {
	key := world.ClaimKey(namespace, name)
	claim, err := Decide(ctx, l, Options{DryRun: true}, func(tx *world.Tx) *api.Claim { return tx.Claim(key) })
	if claim == nil {
		return nil, err
	}
	return Decide(ctx, l, Options{DryRun: true, Lane: claim.Spec.Pool}, func(tx *world.Tx) *api.Explanation {
		return pool.Explain(tx, key)
	})
}

// Renew restarts a claim's lease. It is never turned away for others' load, which would cost the holder its member.
func (l *Ledger) Renew(
	ctx context.Context, namespace, name string, want metav1.Preconditions, dryRun bool,
) (world.Answer[api.ClaimRenewalStatus], error) {
	return Decide(ctx, l, Options{DryRun: dryRun, unbounded: true},
		func(tx *world.Tx) world.Answer[api.ClaimRenewalStatus] {
			return pool.Renew(tx, world.ClaimKey(namespace, name), want)
		})
}
