package fit

import (
	"k8s.io/apimachinery/pkg/labels"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// grant is a claim that waits for a host, and what a binding would give it.
type grant struct {
	claim *api.Claim
	pool  *api.Pool
	// hosts must all reach the member. There are several if pods of a set share the claim.
	hosts []*api.Host
	// member is nil if one is to be provisioned.
	member *api.Member
}

// provisions reports whether a new member would do. That is pinned to one host.
func (g grant) provisions() bool { return len(g.hosts) == 1 && canProvision(g.pool, g.claim) }

// give assigns the member, and lists it in the verdict.
func (g grant) give(tx *Tx, verdict *Verdict) {
	member, list := g.member, &verdict.Static
	if member == nil {
		member, list = provisioned(tx, g.pool, g.claim, g.hosts[0].Name), &verdict.Dynamic
	}
	assign(tx, g.claim, member)
	*list = append(*list, api.ClaimBinding{Claim: g.claim.Name, Member: member.Name})
}

// planClaims checks a pod's claims, and finds members for those that wait for a host. The host may be nil.
func planClaims(tx *Tx, pod *api.Pod, host *api.Host) ([]grant, []Cause) {
	grants, causes := checkClaims(tx, pod, host)
	if host == nil || grants == nil {
		return nil, causes
	}
	tx.NeedCurrent()
	for _, g := range match(tx.World, grants) {
		causes = append(causes, cause(api.CauseNoMemberAvailable,
			"pool %q has no free member for claim %q that host %q reaches, and cannot provision one", g.pool.Name,
			g.claim.Name, host.Name))
	}
	return grants, causes
}

// checkClaims returns the claims that wait for a host, and what is wrong with the others.
func checkClaims(tx *Tx, pod *api.Pod, host *api.Host) (grants []grant, causes []Cause) {
	for _, name := range pod.Spec.Claims {
		claim := tx.claim(ClaimKey(pod.Namespace, name))
		if claim == nil {
			causes = append(causes, cause(api.CauseClaimNotFound, "claim %q not found", name))
			continue
		}
		if ended := endedCauses(tx, claim); ended != nil {
			causes = append(causes, ended...)
			continue
		}
		if claim.Spec.SinglePod && len(tx.World.claimUsers[keyOf(claim)]) > 0 {
			causes = append(causes, cause(api.CauseClaimInUse, "claim %q allows one live pod, and another uses it", name))
		}
		if claim.Status.Phase == api.ClaimBound {
			causes = append(causes, boundCauses(tx, claim, host)...)
			continue
		}
		pool := tx.pool(claim.Spec.Pool)
		if unbound := unboundCauses(tx, claim, pool); unbound != nil {
			causes = append(causes, unbound...)
			continue
		}
		grants = append(grants, grant{claim: claim, pool: pool, hosts: []*api.Host{host}})
	}
	return grants, causes
}

// endedCauses says why a claim is of no more use, if it is not.
func endedCauses(tx *Tx, claim *api.Claim) []Cause {
	switch {
	case claim.DeletionTimestamp != nil:
		return []Cause{cause(api.CauseClaimUnusable, "claim %q is being deleted", claim.Name)}
	case claim.Status.Phase == api.ClaimLost:
		return []Cause{cause(api.CauseClaimUnusable, "claim %q has lost its member", claim.Name)}
	case claim.Status.Phase == api.ClaimExpired || overdue(tx, claim):
		return []Cause{cause(api.CauseClaimUnusable, "claim %q has expired", claim.Name)}
	}
	return nil
}

func boundCauses(tx *Tx, claim *api.Claim, host *api.Host) []Cause {
	member := tx.member(claim.Status.Member)
	if member == nil || member.Status.ClaimRef == nil || member.Status.ClaimRef.UID != claim.UID {
		return []Cause{cause(api.CauseClaimUnusable, "claim %q has lost its member %q", claim.Name, claim.Status.Member)}
	}
	if host != nil && !reaches(host, member, selector(member.Spec.HostSelector)) {
		return []Cause{
			cause(api.CauseClaimHostMismatch, "host %q does not reach member %q of claim %q", host.Name,
				member.Name, claim.Name),
		}
	}
	return nil
}

func unboundCauses(tx *Tx, claim *api.Claim, pool *api.Pool) []Cause {
	switch {
	case pool == nil || !open(pool, claim.Namespace):
		return []Cause{
			cause(api.CauseClaimUnusable, "pool %q of claim %q is gone, or closed to this namespace",
				claim.Spec.Pool, claim.Name),
		}
	case len(tx.World.holders[claim.UID]) > 0:
		return []Cause{cause(api.CauseClaimUnusable, "claim %q disagrees with its member, and is being repaired", claim.Name)}
	case pool.Spec.BindingMode != api.BindWaitForHost:
		return []Cause{
			cause(api.CauseUnboundImmediateClaim, "claim %q still waits for a member of pool %q", claim.Name, pool.Name),
		}
	}
	return nil
}

func reaches(host *api.Host, member *api.Member, hosts labels.Selector) bool {
	return (member.Spec.Host == "" || member.Spec.Host == host.Name) && hosts.Matches(labels.Set(host.Labels))
}
