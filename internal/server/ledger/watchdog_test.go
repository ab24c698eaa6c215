package ledger

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

func TestARunawayDecisionFailsAlone(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("a", ""))
	r := s.replica()
	_, err := Decide(t.Context(), r.ledger, Options{}, func(tx *world.Tx) bool {
		for tx.Put(aPod("stray", "h")); ; {
			tx.Host("h")
		}
	})
	expect(t, strings.Contains(fmt.Sprint(err), "has not ended"), true)
	r.bind("a", "h").is(t, "Bound")
}

func TestOnlyItsOwnWorkMakesTheCommitterStuck(t *testing.T) {
	s := newStage(t, aHost("h", 1), aPod("a", ""))
	r := s.replica().script()
	bound := r.bind("a", "h")
	waiting := r.next()
	r.ledger.view.watchdog.limit = 0
	must(t, r.ledger.Live())
	waiting.pass(storage.Committed)
	bound.is(t, "Bound")

	release := make(chan struct{})
	r.ledger.Inform(func(*world.World) { <-release })
	eventually(t, "the committer is stuck", func() bool { return r.ledger.Live() != nil })
	close(release)
	eventually(t, "the committer is live", func() bool { return r.ledger.Live() == nil })
}

func TestNotReadyWhileTheViewReloads(t *testing.T) {
	s := newStage(t, aHost("h", 1))
	var r atomic.Pointer[replica]
	readiness := make(chan error, 8)
	r.Store(s.replica(func(*world.World, world.Edit) {
		if r := r.Load(); r != nil && r.loads.Load() > 1 {
			readiness <- r.ledger.Ready()
		}
	}))
	r.Load().loseHistory.Store(true)
	s.put(aPod("a", ""))
	expect(t, receive(t, readiness) != nil, true)
	eventually(t, "it is ready again", func() bool { return r.Load().ledger.Ready() == nil })
}
