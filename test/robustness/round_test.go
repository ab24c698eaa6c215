package robustness_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/traffic"
)

// round is traffic in fresh worlds, with faults in the middle.
type round struct {
	*site
	run    *traffic.Run
	random *rand.Rand
	// serving has the replicas that no fault keeps from answering.
	serving []int
	// second is injected while the present fault lasts.
	second func()
}

// series is rounds on one site, and what they have checked.
type series struct {
	*site
	total history.Tally
}

// play runs a round, and checks its history. A failed round may leave the site broken, so it is the last.
func (s *series) play(t *testing.T, name string, options traffic.Options, middle func(*testing.T, *round)) {
	s.total["rounds"]++
	random := rand.New(rand.NewPCG(*seed, uint64(s.total["rounds"])))
	options.Name, options.Seed = fmt.Sprint("r", s.total["rounds"]), random.Uint64()
	evidence := filepath.Join(os.TempDir(), fmt.Sprintf("berth-robustness-%d-%d", *seed, os.Getpid()))
	passed := t.Run(name, func(t *testing.T) {
		r := &round{site: s.site, random: random, run: traffic.Start(t, options, s.clients, s.direct)}
		// Before the traffic's own cleanup, which waits for calls that a failed fault may have left hanging.
		t.Cleanup(func() {
			if r.mend(); t.Failed() {
				r.leaveEvidence(t, evidence)
			}
		})
		r.serving = everyReplica[:len(s.replicas)]
		r.run.Progress(t, 40, r.serving...)
		s.compact(t, r.run.CatchUp(t)) // Or earlier rounds would fill the quota.
		middle(t, r)
		recorded := r.run.Finish(t)
		harness.Must(t, recorded.Check(harness.Patience, evidence))
		s.total.Add(recorded.Tally())
	})
	if !passed {
		t.FailNow()
	}
}

// playFaults runs a round with these faults, one after another.
func (s *series) playFaults(t *testing.T, name string, faults ...fault) {
	var options traffic.Options
	if slices.ContainsFunc(faults, func(f fault) bool { return f.movesClock }) {
		options.Skew = skew
	}
	s.play(t, name, options, func(t *testing.T, r *round) {
		for _, f := range faults {
			r.inject(t, f)
			s.total["fault "+f.name]++
			r.run.Progress(t, 60, r.serving...)
		}
	})
}

func (r *round) inject(t *testing.T, f fault) {
	if f.resetsCaches {
		r.run.AllowExpiry()
	}
	t.Logf("%s: %s", f.name, f.inject(t, r))
}

// report is read by hack/soak.sh.
func report(t *testing.T, total history.Tally) {
	t.Log(total)
	t.Logf("checked %d answers", total["answers"])
}

func (r *round) mend() {
	for i, path := range r.paths {
		path.Intercept(nil)
		path.BreakWatches()
		r.replicas[i].Resume()
	}
	if r.peers != nil {
		r.peers.Heal()
	}
}

func (r *round) leaveEvidence(t *testing.T, dir string) {
	file := filepath.Join(dir, "history.json")
	errs := []error{os.MkdirAll(dir, 0o700), r.run.Save(file)}
	for i, replica := range r.replicas {
		errs = append(errs, os.WriteFile(filepath.Join(dir, fmt.Sprintf("berth-%d.log", i)), []byte(replica.Log()), 0o600))
	}
	for _, member := range r.etcd.Members {
		errs = append(errs, os.WriteFile(filepath.Join(dir, member.Name+".log"), []byte(member.Log()), 0o600))
	}
	harness.Must(t, errors.Join(errs...))
	t.Logf("The history and the logs are in %s\n"+
		"To play the same rounds again:\n\tgo test ./test/robustness -v -count=1 -timeout=0 -seed=%d -soak=%v -answers=%d\n"+
		"To check this history again:\n\tgo test ./test/robustness -v -count=1 -run=UnderFaults -history=%s",
		dir, *seed, *soak, *answers, file)
}
