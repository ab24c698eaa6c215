package constraint

import "slices"

const nobody = -1

// Matching gives takers one of their choices each, by augmenting paths. It refers to both by their positions.
type Matching[T comparable] struct {
	// Given has each taker's thing, or the zero value.
	Given []T
	// choices has each taker's things, best first, and untaken the tail of those that has not been seen taken.
	choices, untaken [][]int

	things []T
	owner  []int
	tried  []bool
}

// NewMatching starts with nobody served.
func NewMatching[T comparable](choices [][]T) *Matching[T] {
	m := &Matching[T]{Given: make([]T, len(choices)), choices: make([][]int, len(choices))}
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

// ServeAll serves as many takers as possible, and reports whether that is all of them.
func (m *Matching[T]) ServeAll() bool {
	all := true
	for i := range m.Given {
		all = m.Serve(i) && all
	}
	return all
}

// Serve reports whether a taker gets a thing. One that has been served stays so.
func (m *Matching[T]) Serve(i int) bool {
	// A search that fails moves nobody, so what it tried is not worth trying again.
	served := m.augment(i)
	if served {
		clear(m.tried)
	}
	return served
}

// augment gives a taker its best thing that is not taken, or else moves another taker to make one free.
func (m *Matching[T]) augment(i int) bool {
	for ; len(m.untaken[i]) > 0; m.untaken[i] = m.untaken[i][1:] {
		if thing := m.untaken[i][0]; m.owner[thing] == nobody {
			m.Given[i], m.owner[thing] = m.things[thing], i
			return true
		}
	}
	for _, thing := range m.choices[i] {
		if m.tried[thing] {
			continue
		}
		if m.tried[thing] = true; m.augment(m.owner[thing]) {
			m.Given[i], m.owner[thing] = m.things[thing], i
			return true
		}
	}
	return false
}
