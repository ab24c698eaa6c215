package pool

import (
	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
)

// maxChoices bounds the work of one matching. Up to 1,024 claims it cuts off nothing that could matter.
const maxChoices = 1 << 20

// match gives as many of one namespace's claims as possible a member each, and returns those that can neither have
// one nor provision one. A claim that has a member keeps one, so those that cannot provision go first.
//
// It serves none once a decision about several pods has done too much work, for which that is refused.
func match(tx *world.Tx, grants []grant, severalPods bool) (unserved []grant) {
	// The other claims can take all but one of len(grants) choices, so further ones are never needed.
	limit := min(len(grants), maxChoices/len(grants))
	choices := make([][]*entry, len(grants))
	for i, g := range grants {
		if tx.Spend(g.want.cost + limit); severalPods && tx.Steps() > world.MaxSteps {
			return grants
		}
		choices[i] = g.x.choose(tx, g.want, g.hosts, limit)
	}
	m := constraint.NewMatching(choices)
	for _, provisions := range []bool{false, true} {
		for i := range grants {
			if grants[i].provisions() == provisions {
				m.Serve(i)
			}
		}
	}
	ordered, asked := map[string]int{}, map[string]int{}
	for i := range grants {
		g := &grants[i]
		if given := m.Given[i]; given != nil {
			g.member = given.member
		}
		switch asked[g.pool.Name]++; {
		case asked[g.pool.Name] > g.x.allowance(g.claim.Namespace):
			g.overLimit = true
			unserved = append(unserved, *g)
		case g.member != nil:
		case g.provisions() && g.x.room(tx) > ordered[g.pool.Name]:
			ordered[g.pool.Name]++
		default:
			unserved = append(unserved, *g)
		}
	}
	return unserved
}
