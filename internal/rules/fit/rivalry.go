package fit

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/rules/world"
)

// Rivalry is how much of a refusal the recent decisions of other schedulers explain.
type Rivalry struct {
	// Rivals names those schedulers.
	Rivals []string
	// Remaining has the causes that would stand without their pods.
	Remaining []world.Cause
}

const (
	// maxDistantRivals bounds the pods on other hosts that are left out, one by one.
	maxDistantRivals = 8
	// failedAfter is when a scheduler may have given up its own write, and rightly take that room to be free.
	failedAfter = 5 * time.Second
)

// rivalry checks a pod again, without the pods that its scheduler could not have seen.
func (c checker) rivalry(host string, causes []world.Cause, guard *Guarded) *Rivalry {
	w, rivals, unseen := c.tx.World, sets.New[string](), []*world.Holding(nil)
	leaveOut := func(holdings []*world.Holding) (some bool) {
		for _, h := range holdings {
			by := cmp.Or(w.SchedulerOf(h), "berth")
			recent := !w.Landed(h) || h.Since >= guard.Since.Unix()
			failed := h.Source == world.Reserved && c.tx.ClusterNow.Sub(time.Unix(h.Since, 0)) > failedAfter
			other := by != guard.Scheduler || w.ByAnotherUser(h, guard.Writer)
			if h.UID != c.candidate.Pod.UID && (other && recent || failed) {
				rivals, unseen, some = rivals.Insert(by), append(unseen, h), true
			}
		}
		return some
	}
	recheck := leaveOut(w.HoldingsOn(host))
	for range maxDistantRivals {
		if recheck {
			w.Without(unseen, func() { causes = c.place(host).causes })
		}
		var named []types.UID
		for _, cause := range causes {
			named = append(named, cause.OtherUID)
		}
		if recheck = leaveOut(w.HoldingsOf(named...)); !recheck {
			break
		}
	}
	return &Rivalry{Rivals: sets.List(rivals), Remaining: causes}
}
