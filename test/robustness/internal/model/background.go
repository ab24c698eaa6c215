package model

import (
	"slices"
	"time"
)

// steps lists the worlds one step of the server's own loops away. These steps are asynchronous by design,
// so each may come at any later time: an eviction, the end of a claim, and serving the queue.
func (r Rules) steps(s *State, now time.Duration) []State {
	next := r.endings(s, func(claim int) bool { return s.mayBeOverdue(claim, now) })
	if s.Queue[0] == 0 {
		return next
	}
	for t := range r.turns(s, now, now, 0) {
		for _, o := range t.offers() {
			if o.complete() {
				next = append(next, *s)
				next[len(next)-1].give(o)
			}
		}
	}
	return next
}

func (r Rules) endings(s *State, overdue func(claim int) bool) (next []State) {
	for n, pod := range s.Pods {
		if pod.Phase == Bound && s.Hosts[pod.Host] == NoExecute && !Shapes[n].Tolerant {
			next = append(next, *s)
			next[len(next)-1].Pods[n].Phase = Failed
		}
	}
	for n, claim := range s.Claims {
		if (claim.Deleting || overdue(n) || claim.Waits() && s.peers(n, Claim.Waits) == nil) && !s.inUse(n) {
			next = append(next, *s)
			r.end(&next[len(next)-1], n)
		}
	}
	return next
}

// Settled reports whether the server's loops have nothing left to do. Where clocks differ, a term may end late.
func (r Rules) Settled(s *State) bool {
	due := func(n int) bool { return r.Skew == 0 && s.Claims[n].Term != LongLease && s.mayBeOverdue(n, 0) }
	if r.endings(s, due) != nil {
		return false
	}
	// Objects do not show the order of release, so any choice that a waiting set may have made will do.
	r.Clean = r.Clean || r.ByUse
	for t := range r.turns(s, 0, 0, 0) {
		if !slices.ContainsFunc(t.offers(), offer.complete) {
			return true
		}
	}
	return false
}
