package pool

import (
	"slices"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var _ constraint.Matcher = (*pools)(nil)

// Match gives the claims of a set's pods their members at once, so that each pod then finds its claims bound.
func (*pools) Match(tx *world.Tx, placements []constraint.Placement) bool {
	grants, firstUsers := waitingClaims(tx, placements)
	if len(grants) == 0 || outnumber(grants) || match(tx, grants, true) != nil {
		return false
	}
	for i, g := range grants {
		g.give(tx, &firstUsers[i].Given)
	}
	return true
}

// waitingClaims lists each claim of the set's pods that waits for a host, and the first pod that uses it.
func waitingClaims(
	tx *world.Tx, placements []constraint.Placement,
) (grants []grant, firstUsers []*constraint.Candidate) {
	positions := map[*api.Claim]int{}
	for _, p := range placements {
		own, _ := checkClaims(tx, p.Pod, p.Host)
		for _, g := range own {
			at, shared := positions[g.claim]
			switch {
			case !shared:
				positions[g.claim], grants, firstUsers = len(grants), append(grants, g), append(firstUsers, p.Candidate)
			case !slices.Contains(grants[at].hosts, p.Host):
				grants[at].hosts = append(grants[at].hosts, p.Host)
			}
		}
	}
	return grants, firstUsers
}

// outnumber spares the matching in the usual case, in which a pool is simply short of members.
func outnumber(grants []grant) bool {
	needed := map[string]int32{}
	for _, g := range grants {
		if g.provisions() || g.claim.Spec.Member != "" {
			continue
		}
		if needed[g.pool.Name]++; needed[g.pool.Name] > g.x.ready() {
			return true
		}
	}
	return false
}
