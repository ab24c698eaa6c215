package delivery

import (
	"context"
	"time"

	"berth.dev/berth/internal/server/cluster/core"
)

// unclearLimit is how long the cluster may give unclear answers before they are taken as a refusal.
const unclearLimit = 30 * time.Second

// step is one of the kinds of write that make a delivery.
type step int

const (
	stepVolumes step = iota + 1
	stepVictims
	stepBinding
	stepMetadata
)

// unclearRun is an unbroken run of unclear answers to one step. Its zero value is no run.
type unclearRun struct {
	step  step
	since time.Time
}

// refused withdraws the record if the cluster's error is its last word, and otherwise returns that error.
func (t *task) refused(ctx context.Context, at step, reason string, err error) error {
	if !t.isFinal(at, err) {
		return err
	}
	return t.withdraw(ctx, reason, err.Error())
}

func (t *task) isFinal(at step, err error) bool {
	failure := core.Classify(err)
	if failure == core.Unclear && t.unclear.step != at {
		t.setUnclear(unclearRun{at, time.Now()})
	}
	return failure == core.Permanent || failure == core.Unclear && time.Since(t.unclear.since) > unclearLimit
}

// resetUnclear follows a write that went through or an outage, so that the answers before it do not count against the
// next.
func (t *task) resetUnclear() { t.setUnclear(unclearRun{}) }

func (t *task) setUnclear(run unclearRun) {
	t.unclear = run
	t.tracker.edit(t.uid, func(stored *entry) { stored.unclear = run })
}
