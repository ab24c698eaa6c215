package history

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// flaw tells a story twice: as it should go, which the checker must accept, and with one flaw.
type flaw struct {
	story func(s *script, flawed bool)
	want  []error
}

var flaws = map[string]flaw{
	"a host overfilled": {func(s *script, flawed bool) {
		s.grant(bind(1, 1, 3))
		s.grant(bind(2, either(flawed, 2, 1), 4))
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a port shared": {func(s *script, flawed bool) {
		s.grant(bind(1, 1, 3))
		s.grant(bind(2, 1, either(flawed, 1, 2)))
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a pod given to two hosts": {func(s *script, flawed bool) {
		s.grant(bind(1, 1, 1))
		s.grant(bind(2, 2, either(flawed, 2, 1)))
	}, []error{ErrNotLinearizable}},
	"a member given to two claims": {func(s *script, flawed bool) {
		s.assign(1, 2, 7)
		s.assign(2, either(flawed, 3, 2), 8)
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a fencing token used twice": {func(s *script, flawed bool) {
		s.assign(1, 2, 7)
		s.release(1, 2, 7)
		s.assign(5, 2, either[int64](flawed, 8, 7))
	}, []error{ErrBrokenCommit}},

	"half a gang stored": {func(s *script, flawed bool) {
		gang := bind(1, 1, 1, 2)
		s.call(gang, unknown)
		s.commit(bound(gang)[:either(flawed, 2, 1)]...)
		s.read(s.pods())
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a gang stored in two steps that no client saw": {func(s *script, flawed bool) {
		gang := bind(1, 1, 1, 2)
		s.call(gang, done)
		for step := range slices.Chunk(bound(gang), either(flawed, 2, 1)) {
			s.commit(step...)
		}
	}, []error{ErrBrokenCommit}},
	"half a gang in a cached list": {func(s *script, flawed bool) {
		before := s.pods()
		s.grant(bind(1, 1, 1, 2))
		list := s.pods()
		list.Items[1] = either(flawed, list, before).Items[1]
		s.Lists = append(s.Lists, list)
	}, []error{ErrList}},
	"a list whose version is inside a commit": {func(s *script, flawed bool) {
		events := s.grant(bind(1, 1, 1, 2))
		list := s.pods()
		list.Version = events[either(flawed, 1, 0)].Version
		s.Lists = append(s.Lists, list)
	}, []error{ErrList}},
	"an old list given as current": {func(s *script, flawed bool) {
		before := s.pods()
		s.grant(bind(1, 1, 1))
		s.read(either(flawed, s.pods(), before))
	}, []error{ErrNotLinearizable}},

	"a refusal for room that was freed before the call": {func(s *script, flawed bool) {
		last := s.grant(bind(1, 1, 3))[0]
		during := s.tick()
		s.call(model.Request{Verb: model.DeletePod, Resource: model.PodResource, Number: 3}, done)
		s.commit(Event{Deleted, last.Object})
		call := s.call(bind(2, 1, 4), refused("InsufficientResource"))
		call.Start = either(flawed, during, call.Start)
	}, []error{ErrNotLinearizable}},
	"a refusal for room that a lost commit never took": {func(s *script, flawed bool) {
		s.call(bind(1, 1, 3), unknown)
		s.commit(either(flawed, bound(bind(1, 1, 3)), nil)...)
		s.call(bind(2, 1, 4), refused("InsufficientResource"))
	}, []error{ErrNotLinearizable}},
	"a refusal that leaves out a cause": {func(s *script, flawed bool) {
		s.grant(bind(1, 1, 1, 2))
		s.call(bind(2, 1, 3),
			either(flawed, refused("InsufficientResource", "HostPortConflict"), refused("HostPortConflict")))
	}, []error{ErrNotLinearizable}},
	"a claim refused while a member is free": {func(s *script, flawed bool) {
		s.assign(either(flawed, 4, 1), either(flawed, 1, 2), 7)
		large := create(model.Ask{Claim: 3})
		large.Refuse = true
		s.call(large, refused("NoMemberAvailable"))
	}, []error{ErrNotLinearizable}},
	"a retry refused": {func(s *script, flawed bool) {
		s.call(bind(1, 1, 3), unknown)
		s.commit(bound(bind(1, 1, 3))...)
		s.call(bind(1, 1, 3), either(flawed, model.Answer{Result: model.AlreadyBound}, refused("InsufficientResource")))
	}, []error{ErrNotLinearizable}},

	"an acknowledged binding never stored": {func(s *script, flawed bool) {
		s.call(bind(1, 1, 1), either(flawed, unknown, done))
		s.read(s.pods())
	}, []error{ErrLostWrite, ErrNotLinearizable}},
	"a stored binding undone": {func(s *script, flawed bool) {
		s.grant(bind(1, 1, 1))
		s.commit(either(flawed, nil, []Event{{Modified, pod(1, model.Pod{Phase: model.Pending})}})...)
		s.read(s.pods())
	}, []error{ErrBrokenCommit, ErrNotLinearizable}},
	"a refused binding that lands late": {func(s *script, flawed bool) {
		s.call(bind(1, 1, 1), either(flawed, unknown, refused("InsufficientResource")))
		s.read(s.pods())
		s.commit(bound(bind(1, 1, 1))...)
		s.read(s.pods())
	}, []error{ErrNotLinearizable}},

	"an event lost on resuming inside a commit": {func(s *script, flawed bool) {
		gang, next := s.grant(bind(1, 1, 1, 2)), s.grant(bind(2, 2, 3))
		s.watch(gang[0].Version, either(flawed, []Event{gang[1], next[0]}, next)...)
	}, []error{ErrWatch}},
	"an event repeated": {func(s *script, flawed bool) {
		gang := s.grant(bind(1, 1, 1, 2))
		s.watch(gang[0].Version, gang[either(flawed, 1, 0):]...)
	}, []error{ErrWatch}},
	"a resumption expired without a reason": {func(s *script, flawed bool) {
		from := s.version()
		gang := s.grant(bind(1, 1, 1, 2))
		s.watch(from, gang[0])
		s.Watches = append(s.Watches, Watch{Resource: model.PodResource, From: gang[0].Version, Expired: true})
		s.MayExpire = !flawed
	}, []error{ErrWatch}},
	"a bookmark past an event": {func(s *script, flawed bool) {
		from := s.version()
		gang := s.grant(bind(1, 1, 1, 2))
		s.watch(from, gang[0], Event{Bookmark, Object{Version: gang[either(flawed, 0, 1)].Version}})
	}, []error{ErrWatch}},

	"a reply that no state allows": {func(s *script, flawed bool) {
		s.Surprises = either(flawed, nil, []string{"status 500"})
	}, []error{ErrSurprise}},
}

// failures leaves out ErrTooLittle, since every script is short.
func failures(err error) []error {
	all := []error{ErrSurprise, ErrBrokenCommit, ErrLostWrite, ErrNotLinearizable, ErrTimeout, ErrWatch, ErrList}
	return slices.DeleteFunc(all, func(failure error) bool { return !errors.Is(err, failure) })
}

func TestCheckRejectsEachFlaw(t *testing.T) {
	all := maps.Clone(flaws)
	maps.Copy(all, podFlaws)
	maps.Copy(all, claimFlaws)
	for name, test := range all {
		t.Run(name, func(t *testing.T) {
			for _, flawed := range []bool{false, true} {
				s := newScript()
				test.story(s, flawed)
				if err, want := s.Check(time.Minute, ""), either(flawed, nil, test.want); !slices.Equal(failures(err), want) {
					t.Errorf("with flawed=%t, want %q, got:\n%v", flawed, want, err)
				}
			}
		})
	}
}

// Forty calls at once have more subsets than any machine can try, and none of them explains the last call.
func TestCheckFailsWhenTimeRunsOut(t *testing.T) {
	s := newScript()
	start := s.tick()
	for range 40 {
		call := s.call(model.Request{Verb: model.DeletePod, Number: 5}, model.Answer{Result: model.NotFound})
		call.Start = start
	}
	s.call(bind(1, 1, 1), refused("InsufficientResource"))
	if err := s.Check(50*time.Millisecond, ""); !slices.Equal(failures(err), []error{ErrTimeout}) {
		t.Fatalf("got %v", err)
	}
}

func TestCheckFailsOnTooLittleTraffic(t *testing.T) {
	if err := newScript().Check(time.Minute, ""); !errors.Is(err, ErrTooLittle) {
		t.Errorf("four calls gave %v", err)
	}
	if err := minimum.Enough(); err != nil {
		t.Errorf("the minimum gave %v", err)
	}
	for name := range minimum {
		tally := maps.Clone(minimum)
		tally[name]--
		if err := tally.Enough(); !errors.Is(err, ErrTooLittle) {
			t.Errorf("one too few of %q gave %v", name, err)
		}
	}
}

func TestSavedHistoryFailsInTheSameWayAndIsDrawn(t *testing.T) {
	s, dir := newScript(), t.TempDir()
	for _, name := range []string{"a host overfilled", "a reply that no state allows"} {
		flaws[name].story(s, true)
	}
	file := filepath.Join(dir, "history.json")
	if err := s.Save(file); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	if err := loaded.Check(time.Minute, dir); !slices.Equal(failures(err),
		[]error{ErrSurprise, ErrBrokenCommit, ErrNotLinearizable}) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "world-0.html")); err != nil {
		t.Error(err)
	}
}
