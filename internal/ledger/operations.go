package ledger

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/pool"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CreatePod stores a pod that names its host: Bound if the host admits it, and otherwise Failed.
func (l *Ledger) CreatePod(ctx context.Context, pod *api.Pod, dryRun bool) (world.Answer[*api.Pod], error) {
	return Decide(ctx, l, Options{DryRun: dryRun}, func(tx *world.Tx) world.Answer[*api.Pod] { return fit.Admit(tx, pod) })
}

// CreateMember stores a member, which may go straight to a waiting claim.
func (l *Ledger) CreateMember(ctx context.Context, member *api.Member, dryRun bool) (world.Answer[*api.Member], error) {
	return Decide(ctx, l, Options{DryRun: dryRun}, func(tx *world.Tx) world.Answer[*api.Member] {
		return pool.CreateMember(tx, member)
	})
}

// CreateClaim stores a claim, with a member if one is free for it.
func (l *Ledger) CreateClaim(ctx context.Context, claim *api.Claim, dryRun bool) (world.Answer[*api.Claim], error) {
	type step struct {
		answer world.Answer[*api.Claim]
		more   bool
	}
	for {
		s, err := Decide(ctx, l, Options{DryRun: dryRun, current: true}, func(tx *world.Tx) (s step) {
			s.answer, s.more = pool.CreateClaim(tx, claim)
			for s.more && dryRun {
				s.answer, s.more = pool.CreateClaim(tx, claim)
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
) (world.Answer[*api.Claim], error) {
	return Decide(ctx, l, Options{DryRun: dryRun}, func(tx *world.Tx) world.Answer[*api.Claim] {
		return pool.Renew(tx, world.ClaimKey(namespace, name), want)
	})
}
