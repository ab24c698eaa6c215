// Package robustness_test checks berth's promises while its processes, its network and its etcd fail.
package robustness_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/traffic"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the traffic and the faults; 0 draws one")
	soak    = flag.Duration("soak", 0, "play a round of each slow fault, and then for this long rounds of several")
	answers = flag.Int("answers", 4000, "how many answers to check at full speed")
	saved   = flag.String("history", "", "check the history in this file, which a failed round left, and play none")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *seed == 0 {
		*seed = rand.Uint64()
	}
	os.Exit(m.Run())
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	if *saved != "" {
		recorded, err := history.Load(*saved)
		harness.Must(t, err)
		harness.Must(t, recorded.Check(harness.Patience, filepath.Dir(*saved)))
		return
	}
	t.Logf("-seed=%d", *seed)
	s := &series{startSite(t, siteOptions{rigged: *soak > 0}), history.Tally{}}
	all := faults
	if *soak > 0 {
		all = slices.Concat(faults, slowFaults)
	}
	for _, f := range all {
		s.playFaults(t, f.name, f)
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	draw := func(from []fault) fault { return from[random.IntN(len(from))] }
	for end := time.Now().Add(*soak); time.Now().Before(end); {
		s.playFaults(t, "mixed", draw(all), draw(pairs()), draw(all))
	}
	report(t, s.total)
}

// Each round is checked when it ends, and each of its worlds alone, so the search for an order stays small.
func TestPromisesHoldAtFullSpeed(t *testing.T) {
	const (
		replicas        = 2
		answersPerRound = 25_000
		stride          = 500
		// spareRounds may be played for the rare kinds of traffic.
		spareRounds = 15
	)
	t.Logf("-seed=%d", *seed)
	s := &series{startPlainSite(t, replicas, harness.EtcdOptions{}, noCompaction), history.Tally{}}
	play := func(answers int) {
		s.play(t, "full speed", traffic.Options{FullSpeed: true}, func(t *testing.T, r *round) {
			for r.run.Answers() < min(answers, answersPerRound) {
				r.run.Progress(t, stride/replicas, r.serving...)
			}
		})
	}
	for before := -1; before < s.total["answers"] && s.total["answers"] < *answers; {
		before = s.total["answers"]
		play(*answers - before)
	}
	for n := 0; n < spareRounds && s.total.Varied() != nil; n++ {
		play(*answers)
	}
	harness.Must(t, s.total.Varied())
	report(t, s.total)
}
