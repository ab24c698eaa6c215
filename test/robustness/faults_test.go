package robustness_test

import (
	"fmt"
	"slices"
	"testing"
)

// fault breaks something and mends it. It fails the test unless it sees that the fault happened, and says what it saw.
type fault struct {
	name   string
	inject func(*testing.T, *round) (evidence string)
	// resetsCaches is set if the fault restarts a replica, or may cut its watches of etcd for good.
	resetsCaches bool
	movesClock   bool
}

var (
	replicaKilled = fault{name: "berth killed", inject: killReplica, resetsCaches: true}
	replicaPaused = fault{name: "berth paused", inject: pauseReplica}
	viewCompacted = fault{name: "compaction under a lagging view", inject: compactUnderLag, resetsCaches: true}
	clockMoved    = fault{name: "clock off", inject: moveClock, movesClock: true}

	leaderKilled = fault{name: "etcd leader killed", inject: killLeader, resetsCaches: true}
	quorumLost   = fault{name: "quorum lost", inject: loseQuorum, resetsCaches: true}
	quotaFull    = fault{name: "quota full", inject: fillQuota, resetsCaches: true}
	leaderCutOff = fault{name: "etcd partitioned", inject: partition, resetsCaches: true}
	diskFull     = fault{name: "disk full", inject: fillDisks, resetsCaches: true}
)

// faults are played in every run, and slowFaults only in a soak.
var (
	faults = []fault{
		replicaKilled, replicaPaused, {name: "reply lost", inject: loseReply}, {name: "commit lands late", inject: landLate},
		viewCompacted, leaderKilled, quorumLost, quotaFull,
	}
	slowFaults = []fault{leaderCutOff, diskFull, clockMoved, both(replicaPaused, leaderKilled)}
)

// pairs has each lasting fault of a replica with each fault of etcd.
func pairs() (all []fault) {
	for _, first := range []fault{replicaKilled, replicaPaused, viewCompacted, clockMoved} {
		for _, second := range []fault{leaderKilled, quorumLost, quotaFull, leaderCutOff, diskFull} {
			all = append(all, both(first, second))
		}
	}
	return all
}

// both injects the second fault, and mends it, while the first lasts.
func both(first, second fault) fault {
	return fault{
		name: first.name + " and " + second.name, resetsCaches: first.resetsCaches || second.resetsCaches,
		movesClock: first.movesClock,
		inject: func(t *testing.T, r *round) string {
			var during string
			r.second = func() { during = second.inject(t, r) }
			evidence := first.inject(t, r)
			if during == "" {
				t.Fatalf("%q gave %q no turn", first.name, second.name)
			}
			return fmt.Sprintf("%s; meanwhile %s", evidence, during)
		},
	}
}

// meanwhile is called by a fault that is in force, and that leaves only these replicas serving.
func (r *round) meanwhile(serving []int) {
	if second, before := r.second, r.serving; second != nil {
		r.second, r.serving = nil, serving
		second()
		r.serving = before
	}
}

var everyReplica = []int{0, 1, 2}

func (r *round) victim() (victim int, others []int) {
	victim = r.random.IntN(replicaCount)
	return victim, slices.Delete(slices.Clone(everyReplica), victim, victim+1)
}
