package model

import (
	"math"
	"slices"
	"time"
)

// createClaims makes one claim, or a set.
func (t *turn) createClaims(r Request) Answer {
	var claims []int
	for _, ask := range r.Asks {
		claims = append(claims, ask.Claim)
	}
	if t.madeBefore(r) {
		return t.report(claims)
	}
	before := t.State
	if !t.addClaims(r) {
		return Answer{Result: AlreadyExists}
	}
	members := t.offerTo(claims)
	switch served := count(members) == len(claims); {
	case !served && r.Refuse:
		t.State = before
		return Answer{Result: Refused, Causes: lacking(r, members)}
	case served && !t.WaitForHost:
		t.give(offer{claims, members})
	}
	return t.report(claims)
}

func lacking(r Request, members matching) string {
	if r.Verb == CreateClaim {
		return "NoMemberAvailable"
	}
	var causes []string
	for i := range r.Asks {
		if members[i] == 0 {
			causes = append(causes, EntryCause("claims", i, "NoMemberAvailable"))
		}
	}
	return JoinCauses(causes...)
}

// madeBefore reports whether a request repeats a set whose claims are all there.
func (t *turn) madeBefore(r Request) bool {
	return r.Verb == CreateSet && r.Retry &&
		!slices.ContainsFunc(r.Asks, func(ask Ask) bool { return t.Claims[ask.Claim].Set != r.Tag })
}

func (t *turn) report(claims []int) Answer {
	answer := Answer{Result: Done}
	for i, n := range claims {
		if answer.Members[i] = t.Claims[n].Member; answer.Members[i] == 0 {
			answer.Result = Waiting
		}
	}
	return answer
}

// addClaims stores a request's claims as waiting, unless one of their names is taken.
func (t *turn) addClaims(r Request) bool {
	if slices.ContainsFunc(r.Asks, func(ask Ask) bool { return t.Claims[ask.Claim].Exists }) {
		return false
	}
	for _, ask := range r.Asks {
		t.Claims[ask.Claim] = Claim{Exists: true, Priority: ask.Priority, Set: r.Tag, Term: ask.Term}
		t.startTerm(ask.Claim)
		if !t.WaitForHost {
			push(t.Queue[:], ask.Claim)
		}
	}
	return true
}

func (t *turn) startTerm(n int) {
	switch term := t.Claims[n].Term; term {
	case "":
	case Lifetime: // It starts with the assignment, which may come at any later time.
		t.Ends[n] = span{t.start + term.Duration() - t.Skew, math.MaxInt64}
	default: // The end is rounded up to a second.
		t.Ends[n] = span{t.start + term.Duration() - t.Skew, t.end + term.Duration() + time.Second + t.Skew}
	}
}

func (t *turn) renew(n int) Answer {
	switch {
	case !t.Claims[n].Exists:
		return Answer{Result: NotFound}
	case t.ended(n):
		return Answer{Result: Refused, Causes: "ClaimUnusable"}
	case t.Claims[n].Term != Lifetime:
		t.startTerm(n)
	}
	return Answer{Result: Done}
}

// ended reports whether a claim takes no new pod and no renewal. It may still hold its member.
func (t *turn) ended(n int) bool {
	if claim := t.Claims[n]; claim.Deleting || claim.Expired {
		return true
	}
	// A lease has its whole duration again after a stall.
	latest := max(t.Ends[n].latest, t.resumed+t.Claims[n].Term.Duration()+afterStall+t.Skew)
	return t.mayBeOverdue(n, t.end) && (t.start > latest || anyOf(t, false, true))
}

// afterStall is the time in which replicas find out whether a stall was common to them, and in which one notices its
// end.
const afterStall = 2500 * time.Millisecond

func (s *State) mayBeOverdue(n int, now time.Duration) bool {
	claim := s.Claims[n]
	return claim.Term != "" && !claim.Expired && (claim.Term != Lifetime || claim.Member != 0) &&
		now >= s.Ends[n].earliest
}

func (s *State) assign(claim, member int) {
	s.Claims[claim].Member, s.Members[member] = member, Member{Claim: claim}
	drop(s.Queue[:], claim)
}

// end releases a claim's member. A deleted claim then goes, and any other stays as Expired.
func (r Rules) end(s *State, n int) {
	claim := &s.Claims[n]
	if claim.Member != 0 {
		s.Members[claim.Member] = Member{Dirty: r.Clean}
	}
	if claim.Member != 0 && r.ByUse {
		drop(s.Used[:], claim.Member)
		push(s.Used[:], claim.Member)
	}
	if claim.Member, claim.Expired, s.Ends[n] = 0, true, (span{}); claim.Deleting {
		*claim = Claim{}
	}
	drop(s.Queue[:], n)
}

// push and drop change a list that is padded with zeros.
func push(list []int, n int) { list[slices.Index(list, 0)] = n }

func drop(list []int, n int) { _ = slices.DeleteFunc(list, func(other int) bool { return other == n }) }
