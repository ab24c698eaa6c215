package model

import (
	"cmp"
	"slices"
)

// matching has a member, or 0, for each of some claims.
type matching [MaxEntries]int

func count(m matching) (members int) {
	for _, member := range m {
		members += min(member, 1)
	}
	return members
}

func suits(claim, member int) bool {
	want, stock := Wants[claim], Stocks[member]
	return stock.Size >= want.Size && (want.OS == nil || slices.Contains(want.OS, stock.OS)) &&
		(want.Member == 0 || want.Member == member)
}

func (v *View) free() (members []int) {
	for n := 1; n <= Members; n++ {
		if v.Members[n] == (Member{}) {
			members = append(members, n)
		}
	}
	return members
}

// best is a claim's first choice: by its selectors, then the smallest, then the least recently used or the oldest.
func (s *State) best(claim int, members []int) (best int) {
	selector := func(member int) int { return slices.Index(Wants[claim].OS, Stocks[member].OS) }
	for _, n := range members {
		if suits(claim, n) && (best == 0 || cmp.Or(
			cmp.Compare(selector(n), selector(best)),
			cmp.Compare(Stocks[n].Size, Stocks[best].Size),
			cmp.Compare(slices.Index(s.Used[:], n), slices.Index(s.Used[:], best))) < 0) {
			best = n
		}
	}
	return best
}

// match gives members to as many of the claims as it can. Each gets its first choice, unless two have the same.
//
// A choice need only have been the best when it was made. If a plain write may since have cleaned a member or deleted
// a waiting claim, any member that suits is accepted.
func (t *turn) match(claims, free []int) (first matching) {
	exact := !t.Clean && !slices.ContainsFunc(t.Queue[:], func(n int) bool { return t.Claims[n].Deleting })
	for i, claim := range claims {
		best := t.best(claim, free)
		exact = exact && (best == 0 || !slices.Contains(first[:], best))
		first[i] = best
	}
	if exact {
		return first
	}
	return anyOf(t, largestMatchings(claims, free)...)
}

func largestMatchings(claims, free []int) []matching {
	all := []matching{{}}
	for i, claim := range claims {
		for _, m := range all {
			for _, member := range free {
				if suits(claim, member) && !slices.Contains(m[:i], member) {
					m[i] = member
					all = append(all, m)
				}
			}
		}
	}
	most := count(slices.MaxFunc(all, func(a, b matching) int { return count(a) - count(b) }))
	return slices.DeleteFunc(all, func(m matching) bool { return count(m) < most })
}
