package pool

import (
	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxChoices bounds the work of one matching. Up to 1,024 claims it cuts off nothing that could matter.
const maxChoices = 1 << 20

// match gives as many of one namespace's claims as possible a member each, and returns those that can neither have
// one nor provision one. A claim that has a member keeps one, so those that cannot provision go first.
func match(w *world.World, grants []grant) (unserved []grant) {
	// The other claims can take all but one of len(grants) choices, so further ones are never needed.
	limit := min(len(grants), maxChoices/len(grants))
	choices := make([][]*api.Member, len(grants))
	for i, g := range grants {
		choices[i] = orderedFor(w, g.pool).choose(wantOf(g.claim), g.hosts, limit)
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
		g.member = m.Given[i]
		switch asked[g.pool.Name]++; {
		case asked[g.pool.Name] > allowance(w, g.pool, g.claim.Namespace):
			g.overLimit = true
			unserved = append(unserved, *g)
		case g.member != nil:
		case g.provisions() && room(w, g.pool) > ordered[g.pool.Name]:
			ordered[g.pool.Name]++
		default:
			unserved = append(unserved, *g)
		}
	}
	return unserved
}

// match finds a free member each for as many of the wants as possible. The others get nil.
func (x *poolIndex) match(wants []want) []*api.Member {
	if len(wants) == 1 {
		return append(x.choose(wants[0], nil, 1), nil)[:1]
	}
	choices := make([][]*api.Member, len(wants))
	for i, w := range wants {
		choices[i] = x.choose(w, nil, len(wants))
	}
	m := constraint.NewMatching(choices)
	m.ServeAll()
	return m.Given
}
