package pool

import (
	"slices"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxChoices bounds the work of one matching. Up to 1,024 claims it cuts off nothing that could matter.
const maxChoices = 1 << 20

// match gives as many of the claims as possible a member each, by augmenting paths, and returns those that
// can neither have one nor provision one. A claim that has a member keeps one, so those that cannot provision go first.
func match(w *world.World, grants []grant) (unserved []grant) {
	m := newMatching(w, grants)
	for _, provisions := range []bool{false, true} {
		for i := range grants {
			// A search that fails moves nobody, so what it tried is not worth trying again.
			if grants[i].provisions() == provisions && m.augment(i) {
				clear(m.tried)
			}
		}
	}
	ordered := map[string]int{}
	for _, g := range grants {
		switch {
		case g.member != nil:
		case g.provisions() && room(w, g.pool) > ordered[g.pool.Name]:
			ordered[g.pool.Name]++
		default:
			unserved = append(unserved, g)
		}
	}
	return unserved
}

const nobody = -1

// matching refers to grants and members by their positions.
type matching struct {
	grants []grant
	// choices has each grant's members, best first, and untaken the tail of those that has not been seen taken.
	choices, untaken [][]int

	members []*api.Member
	owner   []int
	tried   []bool
}

func newMatching(w *world.World, grants []grant) *matching {
	m := &matching{grants: grants, choices: make([][]int, len(grants))}
	// The other claims can take all but one of len(grants) choices, so further ones are never needed.
	limit := min(len(grants), maxChoices/len(grants))
	positions := map[*api.Member]int{}
	for i, g := range grants {
		for _, member := range indexOf(w, g.pool.Name).choose(g.claim, g.hosts, limit) {
			at, known := positions[member]
			if !known {
				at = len(m.members)
				positions[member], m.members, m.owner = at, append(m.members, member), append(m.owner, nobody)
			}
			m.choices[i] = append(m.choices[i], at)
		}
	}
	m.untaken, m.tried = slices.Clone(m.choices), make([]bool, len(m.members))
	return m
}

// augment gives a claim its best member that is not taken, or else moves another claim to make one free.
func (m *matching) augment(i int) bool {
	for ; len(m.untaken[i]) > 0; m.untaken[i] = m.untaken[i][1:] {
		if member := m.untaken[i][0]; m.owner[member] == nobody {
			m.grants[i].member, m.owner[member] = m.members[member], i
			return true
		}
	}
	for _, member := range m.choices[i] {
		if m.tried[member] {
			continue
		}
		if m.tried[member] = true; m.augment(m.owner[member]) {
			m.grants[i].member, m.owner[member] = m.members[member], i
			return true
		}
	}
	return false
}
