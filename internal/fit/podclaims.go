package fit

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// grant is a claim that waits for a host, and what a binding would give it.
type grant struct {
	claim *api.Claim
	pool  *api.Pool
	// member is nil if one is to be provisioned.
	member *api.Member
}

// planClaims checks a pod's claims, and finds members for those that wait for a host. The host may be nil.
func planClaims(tx *Tx, pod *api.Pod, host *api.Host) ([]grant, []Cause) {
	var grants []grant
	var causes []Cause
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
		grants = append(grants, grant{claim: claim, pool: pool})
	}
	if host == nil || grants == nil {
		return nil, causes
	}
	tx.NeedCurrent()
	return grants, append(causes, match(tx.World, grants, host)...)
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
		return []Cause{cause(api.CauseClaimHostMismatch, "host %q does not reach member %q of claim %q", host.Name, member.Name, claim.Name)}
	}
	return nil
}

func unboundCauses(tx *Tx, claim *api.Claim, pool *api.Pool) []Cause {
	switch {
	case pool == nil || !open(pool, claim.Namespace):
		return []Cause{cause(api.CauseClaimUnusable, "pool %q of claim %q is gone, or closed to this namespace", claim.Spec.Pool, claim.Name)}
	case len(tx.World.holders[claim.UID]) > 0:
		return []Cause{cause(api.CauseClaimUnusable, "claim %q disagrees with its member, and is being repaired", claim.Name)}
	case pool.Spec.BindingMode != api.BindWaitForHost:
		return []Cause{cause(api.CauseUnboundImmediateClaim, "claim %q still waits for a member of pool %q", claim.Name, pool.Name)}
	}
	return nil
}

func reaches(host *api.Host, member *api.Member, hosts labels.Selector) bool {
	return (member.Spec.Host == "" || member.Spec.Host == host.Name) && hosts.Matches(labels.Set(host.Labels))
}

// match gives as many of the claims as possible a member each, by augmenting paths. A claim that has a
// member keeps one, so those that cannot provision go first. The rest provision, or yield a cause.
func match(w *World, grants []grant, host *api.Host) []Cause {
	m := matching{grants: grants, choices: make([][]*api.Member, len(grants)), owner: map[*api.Member]int{}}
	for i, g := range grants {
		// The other claims can take all but one of this many, so further choices are never needed.
		m.choices[i] = w.shelf(g.pool.Name).choose(g.claim, host, len(grants))
	}
	for _, provisions := range []bool{false, true} {
		for i, g := range grants {
			if canProvision(g.pool, g.claim) == provisions {
				m.seat(i, map[*api.Member]bool{})
			}
		}
	}
	var causes []Cause
	ordered := map[string]int{}
	for _, g := range grants {
		if g.member != nil {
			continue
		}
		if canProvision(g.pool, g.claim) && room(w, g.pool) > ordered[g.pool.Name] {
			ordered[g.pool.Name]++
			continue
		}
		causes = append(causes, cause(api.CauseNoMemberAvailable,
			"pool %q has no free member for claim %q that host %q reaches, and cannot provision one", g.pool.Name, g.claim.Name, host.Name))
	}
	return causes
}

type matching struct {
	grants  []grant
	choices [][]*api.Member // per grant, best first
	owner   map[*api.Member]int
}

// seat gives a claim its best member that is not taken, or else moves another claim to make one free.
func (m matching) seat(i int, tried map[*api.Member]bool) bool {
	at := slices.IndexFunc(m.choices[i], func(member *api.Member) bool {
		_, taken := m.owner[member]
		return !taken
	})
	if at < 0 {
		at = slices.IndexFunc(m.choices[i], func(member *api.Member) bool {
			if tried[member] {
				return false
			}
			tried[member] = true
			return m.seat(m.owner[member], tried)
		})
	}
	if at < 0 {
		return false
	}
	m.grants[i].member = m.choices[i][at]
	m.owner[m.choices[i][at]] = i
	return true
}
