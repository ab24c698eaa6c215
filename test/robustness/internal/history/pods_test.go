package history

import "berth.dev/berth/test/robustness/internal/model"

func preempting(r model.Request, victims ...int) model.Request {
	r.Victims = victims
	return r
}

func preempted(victim Event) Event {
	victim.Pod.Phase, victim.Pod.Preempted = model.Failed, true
	return victim
}

var podFlaws = map[string]flaw{
	"a dry run stored": {func(s *script, flawed bool) {
		r := bind(1, 1, 1)
		r.DryRun = true
		s.call(r, done)
		s.commit(either(flawed, nil, bound(r))...)
		s.read(s.pods())
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a dry run that passes what does not fit": {func(s *script, flawed bool) {
		s.grant(bind(1, 1, 3))
		r := bind(2, 1, 4)
		r.DryRun = true
		s.call(r, either(flawed, refused("InsufficientResource"), done))
	}, []error{ErrNotLinearizable}},
	"an Independent set decided out of order": {func(s *script, flawed bool) {
		set, loser := bind(1, 1, 3, 4), either(flawed, 1, 0)
		set.Verb = model.BindEach
		answer := model.Answer{Result: model.Done, Causes: model.EntryCause("bindings", loser, "InsufficientResource")}
		answer.Entries[loser], answer.Entries[1-loser] = model.Refused, model.Done
		s.call(set, answer)
		s.commit(bound(set)[1-loser])
	}, []error{ErrNotLinearizable}},
	"a host selector ignored": {func(s *script, flawed bool) {
		s.call(model.Request{Verb: model.CreatePod, Resource: model.PodResource, Number: 7}, done)
		s.grant(bind(1, either(flawed, 2, 1), 7))
	}, []error{ErrNotLinearizable}},
	"a victim of higher priority": {func(s *script, flawed bool) {
		victim := s.grant(bind(1, 1, either(flawed, 3, 4)))[0]
		r := preempting(bind(2, 1, either(flawed, 4, 3)), victim.Number)
		s.call(r, done)
		s.commit(append(bound(r), preempted(victim))...)
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a victim evicted for a refused binding": {func(s *script, flawed bool) {
		victim := s.grant(bind(1, 1, 1, 3))[0]
		s.call(preempting(bind(2, 1, 4), 1), refused("InsufficientResource"))
		s.commit(either(flawed, nil, []Event{preempted(victim)})...)
		s.read(s.pods())
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a victim evicted a commit late": {func(s *script, flawed bool) {
		victim, r := preempted(s.grant(bind(1, 1, 1))[0]), preempting(bind(2, 1, 4), 1)
		s.call(r, done)
		s.commit(either(flawed, append(bound(r), victim), bound(r))...)
		s.commit(victim)
	}, []error{ErrBrokenCommit}},
}
