package constraint

import "slices"

// Nobody is the outcome for a claimant that gets nothing.
const Nobody = -1

// Matching gives each claimant one of its choices, and no choice to two. Both are numbered from zero.
type Matching struct {
	// choices has each claimant's, best first, and untaken the tail of those that has not been seen taken.
	choices, untaken [][]int
	got              []int
	owner            []int
	tried            []bool
}

// NewMatching starts with nobody served, and so many things to choose from.
func NewMatching(choices [][]int, things int) *Matching {
	return &Matching{
		choices: choices, untaken: slices.Clone(choices), got: slices.Repeat([]int{Nobody}, len(choices)),
		owner: slices.Repeat([]int{Nobody}, things), tried: make([]bool, things),
	}
}

// Serve gives a claimant its best choice that is not taken, or else moves others to make one free.
// A claimant that has been served stays so.
func (m *Matching) Serve(claimant int) {
	// A search that fails moves nobody, so what it tried is not worth trying again.
	if m.augment(claimant) {
		clear(m.tried)
	}
}

// Got is the choice that a claimant has now, or Nobody.
func (m *Matching) Got(claimant int) int { return m.got[claimant] }

func (m *Matching) augment(i int) bool {
	for ; len(m.untaken[i]) > 0; m.untaken[i] = m.untaken[i][1:] {
		if choice := m.untaken[i][0]; m.owner[choice] == Nobody {
			m.got[i], m.owner[choice] = choice, i
			return true
		}
	}
	for _, choice := range m.choices[i] {
		if m.tried[choice] {
			continue
		}
		if m.tried[choice] = true; m.augment(m.owner[choice]) {
			m.got[i], m.owner[choice] = choice, i
			return true
		}
	}
	return false
}
