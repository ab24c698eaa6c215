package pool

import (
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (*pools) Prepare(tx *world.Tx, c *constraint.Candidate) constraint.Check {
	if len(c.Pod.Spec.Claims) == 0 {
		return nil
	}
	afterOthers := tx.Steps() > 0
	return func(host *api.Host) constraint.Result {
		grants, causes := planClaims(tx, c.Pod, host, afterOthers)
		return constraint.Result{Causes: causes, Take: func(_ *api.Pod, given *constraint.Given) {
			for _, g := range grants {
				g.give(tx, given)
			}
		}}
	}
}

// grant is a claim that waits for a host, and what a binding would give it.
type grant struct {
	claim *api.Claim
	want  *want
	pool  *api.Pool
	x     *poolIndex
	// hosts must all reach the member. There are several if pods of a set share the claim.
	hosts []*api.Host
	// member is nil if one is to be provisioned.
	member *api.Member
	// overLimit is set if its namespace may hold no more of the pool.
	overLimit bool
}

// provisions reports whether a new member would do. That is pinned to one host.
func (g grant) provisions() bool { return len(g.hosts) == 1 && g.x.provisions(g.want) }

// give assigns the member, and lists it as given.
func (g grant) give(tx *world.Tx, given *constraint.Given) {
	member, list := g.member, &given.Static
	if member == nil {
		member, list = provisioned(tx, g.pool, g.claim, g.hosts[0].Name), &given.Dynamic
	}
	assign(tx, g.claim, member)
	*list = append(*list, api.ClaimBinding{Claim: g.claim.Name, Member: member.Name})
}

// planClaims checks a pod's claims, and finds members for those that wait for a host. The host may be nil.
func planClaims(tx *world.Tx, pod *api.Pod, host *api.Host, afterOthers bool) ([]grant, []world.Cause) {
	grants, causes := checkClaims(tx, pod, host)
	if host == nil || grants == nil {
		return nil, causes
	}
	tx.NeedCurrent()
	for _, g := range match(tx, grants, afterOthers) {
		if g.overLimit {
			causes = append(causes, world.Because(api.CauseNoMemberAvailable, "claim %q cannot have a member: %s",
				g.claim.Name, g.x.limitMessage(pod.Namespace, 1))...)
			continue
		}
		causes = append(causes,
			world.Because(api.CauseNoMemberAvailable,
				"pool %q has no free member for claim %q that host %q reaches, and cannot provision one", g.pool.Name,
				g.claim.Name, host.Name)...)
	}
	return grants, causes
}

// checkClaims returns the claims that wait for a host, and what is wrong with the others.
func checkClaims(tx *world.Tx, pod *api.Pod, host *api.Host) (grants []grant, causes []world.Cause) {
	for _, name := range pod.Spec.Claims {
		claim := tx.Claim(world.ClaimKey(pod.Namespace, name))
		if claim == nil {
			causes = append(causes, world.Because(api.CauseClaimNotFound, "claim %q not found", name)...)
			continue
		}
		if ended := endedCauses(tx, claim); ended != nil {
			causes = append(causes, ended...)
			continue
		}
		if claim.Spec.SinglePod && inUse(tx.World, world.KeyOf(claim)) {
			causes = append(causes,
				world.Because(api.CauseClaimInUse, "claim %q allows one live pod, and another uses it", name)...)
		}
		if claim.Status.Phase == api.ClaimBound {
			causes = append(causes, boundCauses(tx, claim, host)...)
			continue
		}
		pool := tx.Pool(claim.Spec.Pool)
		if unbound := unboundCauses(tx, claim, pool); unbound != nil {
			causes = append(causes, unbound...)
			continue
		}
		grants = append(grants, grant{
			claim: claim, want: wantOf(claim), pool: pool, x: indexOf(tx.World, pool.Name), hosts: []*api.Host{host},
		})
	}
	return grants, causes
}

// endedCauses says why a claim is of no more use, if it is not.
func endedCauses(tx *world.Tx, claim *api.Claim) []world.Cause {
	switch {
	case claim.DeletionTimestamp != nil:
		return world.Because(api.CauseClaimUnusable, "claim %q is being deleted", claim.Name)
	case claim.Status.Phase == api.ClaimLost:
		return world.Because(api.CauseClaimUnusable, "claim %q has lost its member", claim.Name)
	case claim.Status.Phase == api.ClaimExpired || overdue(tx, claim):
		return world.Because(api.CauseClaimUnusable, "claim %q has expired", claim.Name)
	}
	return nil
}

func boundCauses(tx *world.Tx, claim *api.Claim, host *api.Host) []world.Cause {
	member := tx.Member(claim.Status.Member)
	if member == nil || member.Status.ClaimRef == nil || member.Status.ClaimRef.UID != claim.UID {
		return world.Because(api.CauseClaimUnusable, "claim %q has lost its member %q", claim.Name, claim.Status.Member)
	}
	if host != nil && !reaches(host, member, world.Selector(member.Spec.HostSelector)) {
		return world.Because(api.CauseClaimHostMismatch, "host %q does not reach member %q of claim %q", host.Name,
			member.Name, claim.Name)
	}
	return nil
}

func unboundCauses(tx *world.Tx, claim *api.Claim, pool *api.Pool) []world.Cause {
	switch {
	case pool == nil || !open(pool, claim.Namespace):
		return world.Because(api.CauseClaimUnusable, "pool %q of claim %q is gone, or closed to this namespace",
			claim.Spec.Pool, claim.Name)
	case holdsMember(tx.World, claim):
		return world.Because(api.CauseClaimUnusable, "claim %q disagrees with its member, and is being repaired", claim.Name)
	case pool.Spec.BindingMode != api.BindWaitForHost || claim.Status.ClaimSetSize > 1:
		return world.Because(api.CauseUnboundImmediateClaim, "claim %q still waits for a member of pool %q",
			claim.Name, pool.Name)
	}
	return nil
}

func reaches(host *api.Host, member *api.Member, hosts labels.Selector) bool {
	return (member.Spec.Host == "" || member.Spec.Host == host.Name) && hosts.Matches(labels.Set(host.Labels))
}
