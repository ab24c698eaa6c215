package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// busy returns a scripted replica that is in the middle of a commit, so that requests gather for the next.
func busy(s *stage) (*replica, *attempt) {
	s.put(aHost("busy", 1), aPod("busy", ""))
	r := s.replica().script()
	r.bind("busy", "busy")
	return r, r.next()
}

// pods counts the writes other than the head's.
func (a *attempt) pods() int { return len(a.txn.Writes) - 1 }

func TestWaitingRequestsShareOneTransaction(t *testing.T) {
	s := newStage(t, aHost("h", 10))
	for i := range 10 {
		s.put(aPod(fmt.Sprint(i), ""))
	}
	r, first := busy(s)
	var outcomes []outcome
	for i := range 10 {
		outcomes = append(outcomes, r.start(func() string {
			verdicts, err := r.ledger.Bind(t.Context(), one(fmt.Sprint(i), "h"), false)
			if err != nil {
				return err.Error()
			}
			return verdicts[0].Pod.ResourceVersion
		}))
	}
	first.pass(storage.Committed)
	second := r.next()
	result := second.land(storage.Committed)
	second.reply <- result
	for i, o := range outcomes {
		o.is(t, result.Versions[i])
	}
	expect(t, r.reads.Load(), 0)
}

func TestRefusalNeverRestsOnACommitThatFailed(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""), aPod("db", ""))
	r, first := busy(s)
	web, db := r.bind("web", "h"), r.bind("db", "h")
	first.pass(storage.Committed)
	r.next().answer(storage.Unknown)
	web.is(t, unknown)
	r.next().pass(storage.Committed)
	db.is(t, "Bound")
	expect(t, len(r.events.Events), 0)
}

func TestSecondRequestForAnObjectWaitsForTheNextBatch(t *testing.T) {
	s := newStage(t, aHost("h", 2), aPod("web", ""))
	r, first := busy(s)
	web := r.bind("web", "h")
	relabel := r.start(func() string {
		seen, _ := Decide(t.Context(), r.ledger, Options{}, func(tx *world.Tx) string {
			pod := *tx.Pod(world.PodKey("default", "web"))
			pod.Labels = map[string]string{"k": "v"}
			tx.Put(&pod)
			return pod.Spec.Host
		})
		return seen
	})
	retry := r.bind("web", "h")
	first.pass(storage.Committed)
	for range 2 {
		a := r.next()
		expect(t, a.pods(), 1)
		a.pass(storage.Committed)
	}
	web.is(t, "Bound")
	relabel.is(t, "h")
	retry.is(t, "AlreadyBound")
}

func TestBadRequestsSpoilNothing(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""), aPod("gone", ""))
	r, first := busy(s)
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := r.start(func() string { return describe(r.ledger.Bind(ctx, one("gone", "h"), false)) })
	panicked := r.start(func() string {
		_, err := Decide(t.Context(), r.ledger, Options{}, func(tx *world.Tx) int {
			tx.Put(aPod("half", "h"))
			panic("injected")
		})
		return fmt.Sprint(err)
	})
	web := r.bind("web", "h")
	cancel()
	cancelled.is(t, unknown)
	r.unscript()
	first.pass(storage.Committed)
	panicked.is(t, "the decision failed: injected")
	web.is(t, "Bound")
	s.expectBound(map[string]string{"busy": "busy", "web": "h"})
}

func TestRequestWhoseObjectKeepsChangingGoesAlone(t *testing.T) {
	s := newStage(t, aHost("h", 2), aPod("hot", ""), aPod("calm", ""))
	r, first := busy(s)
	hot, calm := r.bind("hot", "h"), r.bind("calm", "h")
	first.pass(storage.Committed)
	for range maxConflicts {
		a := r.next()
		expect(t, a.pods(), 2)
		s.put(aPod("hot", ""))
		a.pass(storage.Stale)
	}
	a := r.next()
	s.put(aPod("hot", ""))
	a.pass(storage.Committed)
	calm.is(t, "Bound")
	r.next().pass(storage.Committed)
	hot.is(t, "Bound")
}

// refuseOver plays an etcd that takes at most so many pods in a transaction, until the test ends.
func (r *replica) refuseOver(limit int) {
	go func() {
		for {
			select {
			case <-r.Context().Done():
				return
			case a := <-r.attempts:
				if a.pods() > limit {
					a.answer(storage.TooManyOps)
				} else {
					a.reply <- r.Backend.Commit(r.Context(), a.txn)
				}
			}
		}
	}()
}

func TestBatchesShrinkToWhatEtcdTakes(t *testing.T) {
	s := newStage(t, aHost("h", 13))
	set := func(prefix string, atomic bool) (set fit.Set) {
		for i := range 5 {
			set.Requests = append(set.Requests, one(fmt.Sprint(prefix, i), "h").Requests...)
			s.put(aPod(fmt.Sprint(prefix, i), ""))
		}
		set.Atomic = atomic
		return set
	}
	singles, more, gang, independent := set("s", false), set("t", false), set("g", true), set("i", false)
	r, first := busy(s)
	var outcomes []outcome
	for _, request := range append(singles.Requests, more.Requests...) {
		outcomes = append(outcomes, r.bind(request.Pod, "h"))
	}
	r.refuseOver(2)
	first.pass(storage.Committed)
	for _, o := range outcomes {
		o.is(t, "Bound")
	}
	gang.Requests = gang.Requests[:3]
	for _, dryRun := range []bool{true, false} {
		_, err := r.ledger.Bind(t.Context(), gang, dryRun)
		tooLarge, _ := errors.AsType[*TooLargeError](err)
		expect(t, tooLarge, &TooLargeError{Flag: "--max-txn-ops"})
	}
	expect(t, describe(r.ledger.Bind(t.Context(), independent, false)),
		strings.Repeat("Bound", 3)+strings.Repeat("InsufficientResource", 2))
}

func TestQueueIsBounded(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""))
	r, first := busy(s)
	heavy := r.start(func() string {
		_, err := Decide(t.Context(), r.ledger, Options{Weight: queueBound - 1}, func(*world.Tx) int { return 0 })
		return fmt.Sprint(err)
	})
	_, err := r.ledger.Bind(t.Context(), one("web", "h"), false)
	expect(t, errors.Is(err, ErrOverloaded), true)
	r.unscript()
	first.pass(storage.Committed)
	heavy.is(t, "<nil>")
	r.bind("web", "h").is(t, "Bound")
}

func TestDryRunStoresAndTellsNothing(t *testing.T) {
	s := newStage(t, aHost("h", 2), aPod("web", ""), aPod("db", ""))
	r := s.replica()
	gang := fit.Set{Atomic: true, Requests: append(one("web", "h").Requests, one("db", "h").Requests...)}
	expect(t, describe(r.ledger.Bind(t.Context(), gang, true)), "BoundBound")
	expect(t, describe(r.ledger.Bind(t.Context(), one("web", "g"), true)), "HostNotFound")
	expect(t, len(r.events.Events), 0)
	s.expectBound(map[string]string{})
	r.bind("web", "g").is(t, "HostNotFound")
	expect(t, len(r.events.Events), 1)
}
