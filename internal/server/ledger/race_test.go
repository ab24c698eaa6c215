package ledger

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/storage"
)

const unknown = "*ledger.UnavailableError"

func TestTwoReplicasSeeTheLastGPU(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""), aPod("db", ""))
	a, b := s.replica().script(), s.replica().script()
	web, db := a.bind("web", "h"), b.bind("db", "h")
	first, second := a.next(), b.next()
	a.unscript()
	b.unscript()
	first.pass(storage.Committed)
	second.pass(storage.Stale)
	web.is(t, "Bound")
	db.is(t, "InsufficientResource")
	s.expectBound(map[string]string{"web": "h"})
}

func TestLoserThatStillFitsIsNotRefused(t *testing.T) {
	s := newStage(t, aHost("h", 2), aPod("web", ""), aPod("db", ""))
	a := s.replica().script()
	web := a.bind("web", "h")
	held := a.next()
	s.replica().bind("db", "h").is(t, "Bound")
	held.pass(storage.Stale)
	a.next().pass(storage.Committed)
	web.is(t, "Bound")
}

func TestPlainWriteBetweenDecisionAndCommit(t *testing.T) {
	tainted := aHost("h", 1)
	tainted.Spec.Taints = []api.Taint{{Key: "t", Effect: api.TaintEffectNoSchedule}}
	for want, write := range map[string]func(*stage){
		"UntoleratedTaint":     func(s *stage) { s.put(tainted) },
		"InsufficientResource": func(s *stage) { s.put(aHost("h", 0)) },
		"HostNotFound":         func(s *stage) { s.remove(tainted) },
		"PodNotFound":          func(s *stage) { s.remove(aPod("web", "")) },
	} {
		t.Run(want, func(t *testing.T) {
			s := newStage(t, aHost("h", 1), aPod("web", ""))
			r := s.replica().script()
			web := r.bind("web", "h")
			held := r.next()
			write(s)
			held.pass(storage.Stale)
			web.is(t, want)
			s.expectBound(map[string]string{})
		})
	}
}

func TestLaggingViewRefusesNothing(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("old", "h"), aPod("web", ""))
	r := s.replica()
	r.lag.Lock()
	s.remove(aPod("old", ""))
	s.put(aHost("g", 1), aPod("new", ""))
	web, unseen := r.bind("web", "h"), r.bind("new", "g")
	eventually(t, "the ledger asks for the revision", func() bool { return r.reads.Load() > 0 })
	r.lag.Unlock()
	web.is(t, "Bound")
	unseen.is(t, "Bound")
}

func TestDroppedProgressRequestsAreRepeated(t *testing.T) {
	s := newStage(t)
	r := s.replica()
	r.dropProgress.Store(3)
	s.open(s.prefix + "-other") // Writes a format key, out of the watch's sight.
	r.bind("ghost", "h").is(t, "PodNotFound")
	expect(t, r.dropProgress.Load() < 0, true)
}

func TestOwnCommitsOutliveOlderNews(t *testing.T) {
	s := newStage(t, aHost("h", 2))
	r := s.replica()
	r.lag.Lock()
	s.put(aPod("web", ""))
	s.remove(aPod("web", ""))
	for _, name := range []string{"web", "db"} { // Neither waits for the watch.
		answer, err := r.ledger.CreatePod(t.Context(), aPod(name, "h"), false)
		must(t, err)
		expect(t, answer.Object.Status.Phase, api.PodBound)
	}
	r.lag.Unlock()
	s.put(aPod("third", ""))
	r.bind("third", "h").is(t, "InsufficientResource")
}

func TestLostReply(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""))
	r := s.replica().script()
	web := r.bind("web", "h")
	a := r.next()
	a.land(storage.Committed)
	a.answer(storage.Unknown)
	web.is(t, unknown)
	r.bind("web", "h").is(t, "AlreadyBound")
}

func TestAnEtcdThatServesOnlyReadsIsStalled(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""))
	r := s.replica().script()
	web := r.bind("web", "h")
	r.next().answer(storage.Unknown)
	web.is(t, unknown)
	probed := make(chan error)
	go func() { probed <- r.ledger.Probe(t.Context()) }()
	r.next().answer(storage.Unknown)
	expect(t, receive(t, probed) != nil && r.ledger.StalledFor() > 0, true)
	r.unscript()
	must(t, r.ledger.Probe(t.Context()))
	expect(t, r.ledger.StalledFor(), 0)
}

func TestLateCommit(t *testing.T) {
	for winner, outcomes := range map[string][2]storage.Outcome{
		"web": {storage.Committed, storage.Stale}, "db": {storage.Stale, storage.Committed},
	} {
		t.Run(winner, func(t *testing.T) {
			s := newStage(t, aHost("h", 1), aPod("web", ""), aPod("db", ""))
			r := s.replica().script()
			web := r.bind("web", "h")
			late := r.next()
			late.answer(storage.Unknown)
			web.is(t, unknown)
			db := r.bind("db", "h")
			second := r.next()
			if winner == "web" {
				late.land(outcomes[0])
				second.pass(outcomes[1])
				db.is(t, "InsufficientResource")
			} else {
				second.pass(outcomes[1])
				late.land(outcomes[0])
				db.is(t, "Bound")
			}
			s.expectBound(map[string]string{winner: "h"})
		})
	}
}

func TestLostHistoryRebuildsTheView(t *testing.T) {
	s := newStage(t, aHost("h", 2), aPod("old", "h"), aPod("a", ""), aPod("b", ""))
	removed := make(chan string, 1)
	r := s.replica(func(_ *world.World, change world.Edit) {
		if change.New == nil {
			removed <- change.Key.Name
		}
	})
	r.ledger.Inform(func(w *world.World) {
		w.SeePod("foreign", &world.Holding{Source: world.Seen, Host: "h", Requests: gpus(1)})
	})
	r.loseHistory.Store(true)
	s.remove(aPod("old", ""))
	r.bind("a", "h").is(t, "Bound")
	r.bind("b", "h").is(t, "InsufficientResource")
	expect(t, r.loads.Load(), 2)
	expect(t, receive(t, removed), "old")
}

func TestRevisionThatWentBackRebuildsTheView(t *testing.T) {
	r := newStage(t, aHost("h", 1)).replica()
	r.revisionOverride.Store(1)
	r.bind("ghost", "h").is(t, "PodNotFound")
	expect(t, r.loads.Load(), 2)
}

func TestUnreadableObjectStopsCommits(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("web", ""))
	r := s.replica()
	w, err := s.backend.Put(t.Context(), keyOf(aPod("broken", "")), aPod("another-name", "h"))
	must(t, err)
	s.write(w)
	eventually(t, "the ledger is not ready", func() bool { return r.ledger.Ready() != nil })
	r.bind("web", "h").is(t, unknown)
	s.remove(aPod("broken", ""))
	r.bind("web", "h").is(t, "Bound")
	eventually(t, "the ledger is ready", func() bool { return r.ledger.Ready() == nil })
}

func TestTwoReplicasSeeTheLastMember(t *testing.T) {
	member := &api.Member{
		ObjectMeta: metav1.ObjectMeta{Name: "m"}, Spec: api.MemberSpec{Pool: "p"},
		Status: api.MemberStatus{State: api.MemberRunning},
	}
	s := newStage(t,
		&api.Pool{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: api.PoolSpec{Namespaces: []string{"*"}}}, member)
	claim := func(r *replica, name string) outcome {
		return r.start(func() string {
			answer, err := r.ledger.CreateClaim(t.Context(),
				&api.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: api.ClaimSpec{Pool: "p"}}, false)
			if err != nil {
				return err.Error()
			}
			return string(answer.Object.Status.Phase)
		})
	}
	a := s.replica().script()
	slow := claim(a, "slow")
	held := a.next()
	a.unscript()
	claim(s.replica(), "quick").is(t, "Bound")
	held.pass(storage.Stale)
	slow.is(t, "Pending")
}

func TestReplicaThatKeepsLosingGetsATurn(t *testing.T) {
	s := newStage(t, aHost("h", 9), aPod("slow", ""), aPod("a", ""), aPod("b", ""), aPod("c", ""))
	loser, winner := s.replica().script(), s.replica()
	slow := loser.bind("slow", "h")
	for _, pod := range []string{"a", "b"} {
		held := loser.next()
		winner.bind(pod, "h").is(t, "Bound")
		held.pass(storage.Stale)
	}
	held := loser.next()
	_, markers := s.stored()
	expect(t, markers, []string{"head", loser.ledger.turns.mine.Name})

	// The loser now stalls with the turn in hand. The winner waits it out, and ends it.
	winner.bind("ghost", "h").is(t, "PodNotFound")
	winner.bind("c", "h").is(t, "Bound")
	_, markers = s.stored()
	expect(t, markers, []string{"head"})

	loser.unscript()
	held.pass(storage.Stale)
	slow.is(t, "Bound")
	_, markers = s.stored()
	expect(t, markers, []string{"head"})
}

// etcd tells of a transaction's deletes first, but a deleted reservation is understood only by the new watermark.
func TestAnotherReplicaHearsOfADeletionOnceItHasTheWholeTransaction(t *testing.T) {
	s, hadHost := newStage(t, aPod("web", "")), make(chan bool, 1)
	s.replica(func(w *world.World, change world.Edit) {
		if change.New == nil {
			hadHost <- world.Get[*api.Host](w, world.KeyOf(aHost("h", 1))) != nil
		}
	})
	must(t, Do(t.Context(), s.replica().ledger, func(tx *world.Tx) {
		tx.Put(aHost("h", 1))
		tx.Delete(world.Read[*api.Pod](tx, world.KeyOf(aPod("web", ""))))
	}))
	expect(t, <-hadHost, true)
}
