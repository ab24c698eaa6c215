package robustness_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/network"
	"berth.dev/berth/test/robustness/internal/traffic"
)

// catch hands a replica's commits of bindings to an interceptor until it returns true for caught, and returns that
// commit.
func (r *round) catch(t *testing.T, replica int, intercept func(network.Commit) (caught, reply bool)) network.Commit {
	t.Helper()
	path, result := r.paths[replica], make(chan network.Commit, 1)
	var done atomic.Bool
	path.Intercept(func(commit network.Commit) bool {
		if done.Load() || !traffic.HasBinding(commit.Values) {
			commit.Send()
			return true
		}
		caught, reply := intercept(commit)
		if caught && !done.Swap(true) {
			result <- commit
		}
		return reply
	})
	defer path.Intercept(nil)
	select {
	case commit := <-result:
		return commit
	case <-time.After(harness.Patience):
		t.Fatalf("replica %d committed no binding", replica)
		return network.Commit{}
	}
}

func (r *round) awaitUnknown(t *testing.T, commit network.Commit) {
	t.Helper()
	harness.Eventually(t, "a client to be left without the outcome of its binding", func() error {
		return unless(r.run.LeftUnknown(commit.Values), "none was")
	})
}

func unless(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}

// killReplica strikes between a commit and its reply.
func killReplica(t *testing.T, r *round) string {
	victim, others := r.victim()
	replica := r.replicas[victim]
	commit := r.catch(t, victim, func(commit network.Commit) (caught, reply bool) {
		if caught = commit.Send(); caught {
			replica.Kill()
		}
		return caught, true
	})
	if code := replica.Wait(t); code != -1 {
		t.Fatalf("berth ended by itself, with %d", code)
	}
	r.awaitUnknown(t, commit)
	r.run.Progress(t, 40, others...)
	r.meanwhile(others)
	replica.Start(t)
	return fmt.Sprintf("replica %d died of SIGKILL after a commit that it never acknowledged", victim)
}

// pauseReplica freezes a replica with a decision in hand, which reaches etcd only after the others have moved on.
func pauseReplica(t *testing.T, r *round) string {
	victim, others := r.victim()
	replica, thawed, applied := r.replicas[victim], make(chan struct{}), make(chan bool, 1)
	var first sync.Once
	frozen := make(chan struct{})
	r.paths[victim].Intercept(func(commit network.Commit) bool {
		held := false
		if traffic.HasBinding(commit.Values) {
			first.Do(func() { held = true })
		}
		if !held {
			commit.Send()
			return true
		}
		replica.Pause()
		close(frozen)
		select {
		case <-thawed:
			applied <- commit.Send()
		case <-t.Context().Done():
		}
		return true
	})
	defer r.paths[victim].Intercept(nil)
	receive(t, "a binding to pause at", frozen)
	r.run.Progress(t, 100, others...)
	r.meanwhile(others)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := r.clients[victim].Get().AbsPath("/livez").Do(ctx).Error(); err == nil {
		t.Fatal("the paused replica answered")
	}
	replica.Resume()
	close(thawed)
	if receive(t, "the old commit's fate", applied) {
		t.Fatal("etcd applied a decision that other replicas' commits had overtaken")
	}
	return fmt.Sprintf("replica %d was silent while the others gave 200 answers, and its overtaken commit failed", victim)
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(harness.Patience):
		t.Fatalf("still waiting for %s", what)
	}
	return value
}

func loseReply(t *testing.T, r *round) string {
	for _, replica := range everyReplica {
		r.awaitUnknown(t, r.catch(t, replica, func(commit network.Commit) (caught, reply bool) {
			applied := commit.Send()
			return applied, !applied
		}))
	}
	return "on each replica, etcd applied a binding whose client was not told so"
}

// landLate sends a commit after its client has had an error. All other commits are held back meanwhile, or they
// would overtake it; they were decided without it, and reach etcd just after it.
func landLate(t *testing.T, r *round) string {
	const maxAttempts = 100
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		if victim, _ := r.victim(); r.sendLate(t, victim) {
			return fmt.Sprintf("at attempt %d, etcd applied a binding after its client had been given an error", attempt)
		}
	}
	t.Fatalf("each of %d late commits was stale", maxAttempts)
	return ""
}

func (r *round) sendLate(t *testing.T, victim int) (applied bool) {
	late, landed := make(chan network.Commit, 1), make(chan struct{})
	defer close(landed)
	var holding atomic.Bool
	for replica, path := range r.paths {
		defer path.Intercept(nil)
		path.Intercept(func(commit network.Commit) bool {
			if replica == victim && traffic.HasBinding(commit.Values) && !holding.Swap(true) {
				late <- commit
				return false
			}
			if holding.Load() {
				<-landed
			}
			commit.Send()
			return true
		})
	}
	commit := receive(t, "a binding to hold back", late)
	r.awaitUnknown(t, commit)
	return commit.Send()
}

func compactUnderLag(t *testing.T, r *round) string {
	victim, others := r.victim()
	path := r.paths[victim]
	before := path.ViewsCompacted()
	path.LagWatches()
	r.run.Progress(t, 80, others...)
	r.meanwhile(others)
	revision := r.run.CatchUp(t)
	r.compact(t, revision)
	path.BreakWatches()
	harness.Eventually(t, "etcd to refuse the lagging watch", func() error {
		return unless(path.ViewsCompacted() > before, "it has not")
	})
	return fmt.Sprintf("etcd told replica %d's ledger that its history before revision %d was gone", victim, revision)
}
