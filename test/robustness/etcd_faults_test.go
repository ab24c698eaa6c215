package robustness_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/test/internal/harness"
)

// leader returns the member that says that it leads, and its term.
func (r *round) leader(t *testing.T) (leader *harness.EtcdMember, term uint64) {
	t.Helper()
	call(t, "a leader", func(ctx context.Context) error {
		for _, member := range r.etcd.Members {
			if !member.Running() {
				continue
			}
			if status, err := r.direct.Status(ctx, member.URL); err == nil && status.Leader == status.Header.MemberId {
				leader, term = member, status.RaftTerm
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader, term
}

// killLeader tries again if it finds that an election had already deposed its victim, as happens on a busy machine.
func killLeader(t *testing.T, r *round) string {
	const maxAttempts = 5
	for range maxAttempts {
		old, oldTerm := r.leader(t)
		old.Kill()
		successor, term := r.leader(t)
		r.run.Progress(t, 40, r.serving...)
		r.etcd.Start(t)
		if term > oldTerm {
			return fmt.Sprintf("%s died in term %d, and %s led in term %d", old.Name, oldTerm, successor.Name, term)
		}
	}
	t.Fatalf("none of %d kills caused an election", maxAttempts)
	return ""
}

func loseQuorum(t *testing.T, r *round) string {
	surviving, killed := r.victim()
	for _, n := range killed {
		r.etcd.Members[n].Kill()
	}
	survivor := r.etcd.Members[surviving]
	r.awaitLeaderless(t, survivor)
	failed := r.awaitFailures(t)
	r.etcd.Start(t)
	return fmt.Sprintf("%s was alone and leaderless, and %d calls failed", survivor.Name, failed)
}

func (r *round) awaitLeaderless(t *testing.T, member *harness.EtcdMember) {
	t.Helper()
	call(t, member.Name+" to have no leader", func(ctx context.Context) error {
		status, err := r.direct.Status(ctx, member.URL)
		return errors.Join(err, unless(err == nil && status.Leader == 0, "it has one"))
	})
}

func (r *round) awaitFailures(t *testing.T) int {
	t.Helper()
	before := r.run.Unknown()
	harness.Eventually(t, "writes to fail", func() error { return unless(r.run.Unknown() >= before+5, "too few have") })
	return r.run.Unknown() - before
}

func fillQuota(t *testing.T, r *round) string {
	r.fill(t)
	failed := r.awaitFailures(t)
	r.makeRoom(t, func() int64 { return r.run.CatchUp(t) })
	return fmt.Sprintf("etcd raised its alarm, and %d calls failed", failed)
}

const fillerKey = "/filler"

// fill has another user of etcd take all its quota.
func (s *site) fill(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	call(t, "etcd to be full", func(ctx context.Context) error {
		for range 2 * quotaBytes / len(filler) {
			if _, err := s.direct.Put(ctx, fillerKey, filler); errors.Is(err, rpctypes.ErrNoSpace) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return errors.New("it took twice its quota")
	})
}

// makeRoom mends etcd as an operator would: delete, compact, defragment, and clear the alarm.
func (s *site) makeRoom(t *testing.T, revision func() int64) {
	call(t, "the filler to be deleted", func(ctx context.Context) error {
		_, err := s.direct.Delete(ctx, fillerKey)
		return err
	})
	s.compact(t, revision())
	for _, member := range s.etcd.Members {
		call(t, "defragmentation", func(ctx context.Context) error {
			_, err := s.direct.Defragment(ctx, member.URL)
			return err
		})
	}
	call(t, "the alarm to be cleared", func(ctx context.Context) error {
		if _, err := s.direct.AlarmDisarm(ctx, &clientv3.AlarmMember{}); err != nil {
			return err
		}
		_, err := s.direct.Put(ctx, fillerKey, "")
		return err
	})
}

// partition cuts the leader off from the other members. The replicas can still reach all three.
func partition(t *testing.T, r *round) string {
	old, oldTerm := r.leader(t)
	r.peers.Isolate(old.PeerURL)
	r.awaitLeaderless(t, old)
	successor, term := r.leader(t)
	for _, replica := range r.serving {
		call(t, "30 reads in a row to get past the member", func(ctx context.Context) error {
			for range 30 {
				if err := r.clients[replica].Get().Resource("hosts").Name("none").Do(ctx).Error(); !apierrors.IsNotFound(err) {
					return fmt.Errorf("a read of no host got %w", err)
				}
			}
			return nil
		})
	}
	r.run.Progress(t, 100, r.serving...)
	r.awaitLeaderless(t, old)
	r.peers.Heal()
	r.etcd.Start(t)
	return fmt.Sprintf("%s led in term %d and was cut off; the replicas went on with %s, in term %d",
		old.Name, oldTerm, successor.Name, term)
}

// fillDisks limits the size of each member's files to less than its write-ahead log has, so that its next write fails.
// The limit leaves room for the member's own log to say so.
func fillDisks(t *testing.T, r *round) string {
	const complaint, roomForLog = "file too large", 16 << 10
	logged := make([]int, len(r.etcd.Members))
	for n, member := range r.etcd.Members {
		logged[n] = len(member.Log())
		limit := exec.Command("prlimit", fmt.Sprint("--pid=", member.PID()), fmt.Sprint("--fsize=", logged[n]+roomForLog))
		if output, err := limit.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v: %s", limit, err, output)
		}
	}
	var dead []string
	harness.Eventually(t, "most members to die of a write that failed", func() error {
		dead = nil
		for n, member := range r.etcd.Members {
			if !member.Running() && strings.Contains(member.Log()[logged[n]:], complaint) {
				dead = append(dead, member.Name)
			}
		}
		return unless(2*len(dead) > len(r.etcd.Members), fmt.Sprint("only these have: ", dead))
	})
	failed := r.awaitFailures(t)
	r.etcd.Kill()
	r.etcd.Start(t)
	return fmt.Sprintf("%v could not write and died, and %d calls failed", dead, failed)
}
