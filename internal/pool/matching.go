package pool

import (
	"slices"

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
	m := newMatching(choices)
	for _, provisions := range []bool{false, true} {
		for i := range grants {
			if grants[i].provisions() == provisions {
				m.serve(i)
			}
		}
	}
	ordered, asked := map[string]int{}, map[string]int{}
	for i := range grants {
		g := &grants[i]
		g.member = m.given[i]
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
	m := newMatching(choices)
	m.serveAll()
	return m.given
}

const nobody = -1

// matching gives takers one of their choices each, by augmenting paths. It refers to both by their positions.
type matching[T comparable] struct {
	// given has each taker's thing, or the zero value.
	given []T
	// choices has each taker's things, best first, and untaken the tail of those that has not been seen taken.
	choices, untaken [][]int

	things []T
	owner  []int
	tried  []bool
}

func newMatching[T comparable](choices [][]T) *matching[T] {
	m := &matching[T]{given: make([]T, len(choices)), choices: make([][]int, len(choices))}
	positions := map[T]int{}
	for i := range choices {
		for _, thing := range choices[i] {
			at, known := positions[thing]
			if !known {
				at = len(m.things)
				positions[thing], m.things, m.owner = at, append(m.things, thing), append(m.owner, nobody)
			}
			m.choices[i] = append(m.choices[i], at)
		}
	}
	m.untaken, m.tried = slices.Clone(m.choices), make([]bool, len(m.things))
	return m
}

// serveAll serves as many takers as possible, and reports whether that is all of them.
func (m *matching[T]) serveAll() bool {
	all := true
	for i := range m.given {
		all = m.serve(i) && all
	}
	return all
}

func (m *matching[T]) serve(i int) bool {
	// A search that fails moves nobody, so what it tried is not worth trying again.
	served := m.augment(i)
	if served {
		clear(m.tried)
	}
	return served
}

// augment gives a taker its best thing that is not taken, or else moves another taker to make one free.
func (m *matching[T]) augment(i int) bool {
	for ; len(m.untaken[i]) > 0; m.untaken[i] = m.untaken[i][1:] {
		if thing := m.untaken[i][0]; m.owner[thing] == nobody {
			m.given[i], m.owner[thing] = m.things[thing], i
			return true
		}
	}
	for _, thing := range m.choices[i] {
		if m.tried[thing] {
			continue
		}
		if m.tried[thing] = true; m.augment(m.owner[thing]) {
			m.given[i], m.owner[thing] = m.things[thing], i
			return true
		}
	}
	return false
}
