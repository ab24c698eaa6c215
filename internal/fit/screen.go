package fit

import (
	"slices"

	"berth.dev/berth/internal/world"
)

// Screen lists, for each of several hosts, the causes for which the request would be refused there. It edits nothing.
func Screen(tx *world.Tx, r Request, hosts []string) [][]world.Cause {
	tx.NeedCurrent()
	causes := make([][]world.Cause, len(hosts))
	s, missing := resolve(tx, &r)
	if s == nil {
		return slices.Repeat([][]world.Cause{missing}, len(hosts))
	}
	c := newChecker(tx, &s.Candidate)
	for i, name := range hosts {
		r.Host = name
		verdict, settled := settle(s, &r)
		if causes[i] = verdict.Causes; !settled {
			causes[i] = c.place(name).causes
		}
	}
	return causes
}
