package fit

import (
	"slices"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mayBeOutOfTurn reports whether a request could have been refused for what earlier ones of its set chose.
func mayBeOutOfTurn(v Verdict) bool {
	return slices.ContainsFunc(v.Causes, func(c world.Cause) bool {
		return c.Type == api.CauseNoMemberAvailable || c.Type == api.CauseClaimHostMismatch
	})
}

// rematch decides a refused Atomic set again, with the claims of all its pods matched together.
// If that cannot serve them all either, the verdicts stand.
func (b binder) rematch(verdicts []Verdict) []Verdict {
	b.tx.Rollback()
	b.victims.failOwn(b.tx)
	subjects := make([]*subject, len(verdicts))
	var placements []constraint.Placement
	for i := range b.set.Requests {
		r := &b.set.Requests[i]
		s, _ := resolve(b.tx, r)
		target := b.tx.Host(r.Host)
		if s == nil || target == nil {
			continue
		}
		if _, settled := settle(s, r); !settled {
			subjects[i], placements = s, append(placements, constraint.Placement{Candidate: &s.Candidate, Host: target})
		}
	}
	matched := false
	for _, each := range constraints(b.tx.World) {
		if matcher, ok := each.(constraint.Matcher); ok && matcher.Match(b.tx, placements) {
			matched = true
		}
	}
	if !matched {
		return verdicts
	}
	b.given = make([]constraint.Given, len(verdicts))
	for i, s := range subjects {
		if s != nil {
			b.given[i] = s.Given
		}
	}
	return b.bindEach()
}
