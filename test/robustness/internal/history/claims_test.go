package history

import (
	"slices"
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// wait acknowledges a new claim and stores it without a member.
func (s *script) wait(n, priority int) {
	s.call(create(model.Ask{Claim: n, Priority: priority}), model.Answer{Result: model.Waiting})
	s.commit(Event{Added, claim(n, model.Claim{Priority: priority})})
}

func set(tag int, claims ...int) model.Request {
	r := model.Request{Verb: model.CreateSet, Resource: model.ClaimResource, Tag: tag}
	for _, n := range claims {
		r.Asks = append(r.Asks, model.Ask{Claim: n})
	}
	return r
}

// lease gives claim 1 member 2 for a short lease, lets time pass, and ends it.
func (s *script) lease(after time.Duration) {
	s.call(create(model.Ask{Claim: 1, Term: model.ShortLease}), got(2))
	events := holding(Added, 1, model.Claim{Member: 2, Term: model.ShortLease}, 7)
	events[0].Ends = s.now + model.ShortLease.Duration()
	s.commit(events...)
	s.now += after
	s.commit(Event{Modified, claim(1, model.Claim{Expired: true, Term: model.ShortLease})}, freed(2, 7))
	s.read(s.list(model.ClaimResource))
}

// contend has claims 1 and 5 wait for member 1, the last that is held, and gives it to one of them.
func (s *script) contend(priorityOf5, winner int) {
	s.assign(6, 2, 7)
	s.assign(2, 3, 7)
	s.assign(3, 1, 7)
	s.wait(1, 0)
	s.wait(5, priorityOf5)
	s.release(3, 1, 7)
	s.commit(holding(Modified, winner, model.Claim{Member: 1, Priority: either(winner == 5, 0, priorityOf5)}, 8)...)
	s.read(s.list(model.ClaimResource))
}

// Members 2 and 3 are smaller than 1, and claim 2 prefers 3. Claim 3 fits only 1, and claims 5 and 6 have a namespace
// of their own.
var claimFlaws = map[string]flaw{
	"a member that does not suit": {func(s *script, flawed bool) {
		s.assign(3, either(flawed, 1, 2), 7)
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a larger member than is needed": {func(s *script, flawed bool) {
		s.assign(1, either(flawed, 2, 1), 7)
	}, []error{ErrNotLinearizable}},
	"the second selector before the first": {func(s *script, flawed bool) {
		s.assign(2, either(flawed, 3, 2), 7)
	}, []error{ErrNotLinearizable}},
	"the member used last, in a pool that goes by use": {func(s *script, flawed bool) {
		s.Worlds[0].Rules.ByUse = true
		s.assign(1, 2, 7)
		s.release(1, 2, 7)
		s.assign(5, either(flawed, 3, 2), 8)
	}, []error{ErrNotLinearizable}},
	"a later claim served first": {func(s *script, flawed bool) {
		s.contend(0, either(flawed, 1, 5))
	}, []error{ErrNotLinearizable}},
	"a priority ignored": {func(s *script, flawed bool) {
		s.contend(1, either(flawed, 5, 1))
	}, []error{ErrNotLinearizable}},
	"a namespace over its limit": {func(s *script, flawed bool) {
		s.Worlds[0].Rules.Limit = 1
		s.assign(3, 1, 7)
		s.assign(either(flawed, 5, 1), 2, 7)
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a claim set served in two commits": {func(s *script, flawed bool) {
		s.call(set(9, 1, 2), got(2, 3))
		events := slices.Concat(
			holding(Added, 1, model.Claim{Member: 2, Set: 9}, 7), holding(Added, 2, model.Claim{Member: 3, Set: 9}, 7))
		for step := range slices.Chunk(events, either(flawed, 4, 2)) {
			s.commit(step...)
		}
	}, []error{ErrBrokenCommit}},
	"a member taken from a waiting set": {func(s *script, flawed bool) {
		s.assign(4, 1, 7)
		s.call(set(9, 2, 3), model.Answer{Result: model.Waiting})
		s.commit(Event{Added, claim(2, model.Claim{Set: 9})}, Event{Added, claim(3, model.Claim{Set: 9})})
		s.assign(6, 2, 7)
		if flawed {
			s.assign(5, 3, 7)
			return
		}
		s.wait(5, 0)
	}, []error{ErrNotLinearizable}},
	"a share of the limit kept for a set that is gone": {func(s *script, flawed bool) {
		s.Worlds[0].Rules.Limit = 2
		s.assign(4, 1, 7)
		s.call(set(9, 1, 3), model.Answer{Result: model.Waiting})
		s.commit(Event{Added, claim(1, model.Claim{Set: 9})}, Event{Added, claim(3, model.Claim{Set: 9})})
		s.wait(2, 0)
		s.call(model.Request{Verb: model.DeleteClaim, Resource: model.ClaimResource, Number: 1}, done)
		s.commit(Event{Modified, claim(1, model.Claim{Set: 9, Deleting: true})})
		gone := func() {
			s.commit(Event{Deleted, claim(1, model.Claim{})}, Event{Modified, claim(3, model.Claim{Set: 9, Expired: true})})
		}
		if flawed {
			gone()
		}
		s.read(s.list(model.ClaimResource))
		s.call(set(10, 5, 6), got(3, 2))
		s.commit(slices.Concat(
			holding(Added, 5, model.Claim{Member: 3, Set: 10}, 7), holding(Added, 6, model.Claim{Member: 2, Set: 10}, 7))...)
		if !flawed {
			gone()
		}
	}, []error{ErrNotLinearizable}},
	"a dry run that waits for a member which nobody wants": {func(s *script, flawed bool) {
		s.assign(3, 1, 7)
		s.assign(2, 3, 7)
		s.assign(5, 2, 7)
		if !flawed {
			s.wait(6, 0)
		}
		s.release(5, 2, 7)
		trial := create(model.Ask{Claim: 5, Priority: 1})
		trial.DryRun = true
		s.call(trial, model.Answer{Result: model.Waiting})
		s.read(s.list(model.ClaimResource))
		if !flawed {
			s.commit(holding(Modified, 6, model.Claim{Member: 2}, 8)...)
		}
	}, []error{ErrNotLinearizable}},
	"a lease ended early": {func(s *script, flawed bool) {
		s.lease(either(flawed, time.Second, 0))
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a lease ended earlier than the clocks differ": {func(s *script, flawed bool) {
		s.Worlds[0].Rules.Skew = either(flawed, model.ShortLease.Duration(), model.ShortLease.Duration()/2)
		s.lease(0)
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a lease renewed after its end": {func(s *script, flawed bool) {
		s.call(create(model.Ask{Claim: 1, Term: model.ShortLease}), got(2))
		s.now += either(flawed, 0, time.Minute)
		s.call(model.Request{Verb: model.RenewClaim, Resource: model.ClaimResource, Number: 1}, done)
	}, []error{ErrNotLinearizable}},
}
