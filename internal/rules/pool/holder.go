package pool

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// heldBy answers with the member that a claim holds at this moment.
func heldBy(tx *world.Tx, claim *api.Claim, want metav1.Preconditions) world.Answer[*api.Member] {
	if claim == nil {
		return world.Answer[*api.Member]{Objection: world.NotFound}
	}
	causes := slices.Concat(world.UIDCauses(claim, want), world.VersionCauses(claim, want))
	if !inUse(tx.World, world.KeyOf(claim)) {
		causes = append(causes, lapsedCauses(tx, claim)...)
	}
	switch {
	case len(causes) > 0:
	case claim.Status.Phase != api.ClaimBound:
		causes = world.Because(api.CauseClaimUnusable, "claim %q holds no member", claim.Name)
	default:
		causes = boundCauses(tx, claim, nil)
	}
	if len(causes) > 0 {
		return world.Answer[*api.Member]{Objection: world.Refused, Causes: causes}
	}
	return world.Answer[*api.Member]{Object: tx.Member(claim.Status.Member)}
}

// Report notes on a claim's member that it is bad. The release then breaks it, whatever has become of the claim.
func Report(tx *world.Tx, key world.Key, want metav1.Preconditions, broken string) world.Answer[*api.Member] {
	answer := heldBy(tx, tx.Claim(key), want)
	if member := answer.Object; member != nil && member.Status.Report != broken {
		next := *member
		next.Status.Report = broken
		tx.Put(&next)
	}
	return answer
}
