package model

import "slices"

// offer is the free members that the pool keeps for a waiting claim, or for a waiting set.
type offer struct {
	claims  []int
	members matching
}

func (o offer) complete() bool { return count(o.members) == len(o.claims) }

func (s *State) give(o offer) {
	for i, claim := range o.claims {
		s.assign(claim, o.members[i])
	}
}

// SetSize is how many claims each set has.
const SetSize = 2

// peers lists a claim and the rest of its set. It is nil unless they all are as the function asks.
func (s *State) peers(n int, are func(Claim) bool) (claims []int) {
	size := SetSize
	if s.Claims[n].Set == 0 {
		size = 1
	}
	for other, claim := range s.Claims {
		if (other == n || size > 1 && claim.Set == s.Claims[n].Set) && are(claim) {
			claims = append(claims, other)
		}
	}
	if len(claims) < size {
		return nil
	}
	return claims
}

// queued is also true of a waiting claim that has been deleted and is not gone yet.
func (c Claim) queued() bool { return c.Exists && !c.Expired && c.Member == 0 }

// waiters are in the order of service: by priority, which for a set is its lowest, and then by age.
func (s *State) waiters() (waiters [][]int) {
	for _, n := range s.Queue {
		if claims := s.peers(n, Claim.queued); claims != nil && claims[0] == n {
			waiters = append(waiters, claims)
		}
	}
	priority := func(claims []int) int {
		return min(s.Claims[claims[0]].Priority, s.Claims[claims[len(claims)-1]].Priority)
	}
	slices.SortStableFunc(waiters, func(a, b []int) int { return priority(b) - priority(a) })
	return waiters
}

// allowance is how many more members the namespace of a claim may take.
func (t *turn) allowance(claim int) int {
	if t.Limit == 0 {
		return Claims
	}
	return t.Limit - t.held(Wants[claim].Namespace)
}

// satisfiable reports whether the pool could serve these claims together if nobody held anything.
func (t *turn) satisfiable(claims []int) bool {
	return len(claims) == 1 ||
		(t.Limit == 0 || len(claims) <= t.Limit) && count(largestMatchings(claims, []int{1, 2, 3})[0]) == len(claims)
}

// offers shares the free members out. Each waiter also keeps its share of the limit from the later ones.
// A deletion is a plain write, so a waiter that it strikes gets nothing, but may keep that share until it is gone.
func (t *turn) offers() (offers []offer) {
	free := t.free()
	if free == nil {
		return nil
	}
	var kept [2]int
	for _, claims := range t.waiters() {
		leaving := t.peers(claims[0], Claim.Waits) == nil
		if !t.satisfiable(claims) || leaving && (t.Limit == 0 || anyOf(t, true, false)) {
			continue
		}
		namespace := Wants[claims[0]].Namespace
		if kept[namespace] += len(claims); leaving || kept[namespace] > t.allowance(claims[0]) {
			continue
		}
		o := offer{claims, t.match(claims, free)}
		free = slices.DeleteFunc(free, func(member int) bool { return slices.Contains(o.members[:], member) })
		offers = append(offers, o)
	}
	return offers
}

// offerTo is what the pool has for new claims. A set that can never be served is kept nothing, but is told what it
// would lack in its turn.
func (t *turn) offerTo(claims []int) matching {
	if t.allowance(claims[0]) < len(claims) {
		return matching{}
	}
	free, waiters := t.free(), t.waiters()
	if t.WaitForHost {
		return t.match(claims, free)
	}
	place := func(claims []int) int {
		return slices.IndexFunc(waiters, func(waiter []int) bool { return waiter[0] == claims[0] })
	}
	for _, o := range t.offers() {
		if o.claims[0] == claims[0] {
			return o.members
		}
		if place(o.claims) < place(claims) {
			free = slices.DeleteFunc(free, func(member int) bool { return slices.Contains(o.members[:], member) })
		}
	}
	if !t.satisfiable(claims) {
		return t.match(claims, free)
	}
	return matching{}
}

// AtLimit reports whether the namespace of a claim holds all that it may.
func (r Rules) AtLimit(v *View, claim int) bool {
	return r.Limit != 0 && v.held(Wants[claim].Namespace) >= r.Limit
}
