package traffic

import (
	"math/rand/v2"
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// Options describe a run.
type Options struct {
	// Name begins the name of every object.
	Name string
	// Seed settles the worlds' rules and each client's dice. What the clients meet depends on timing.
	Seed uint64
	// Format1 leaves out what a replica of storage format 1 does not know.
	Format1 bool
	// Skew is the most by which a replica's clock will be off.
	Skew time.Duration
	// FullSpeed makes more worlds, whose clients never rest, and whose watchers seldom hang up.
	FullSpeed bool
}

// worlds come in fours: three with every kind of traffic, and one with claims alone.
func (o Options) worlds(random *rand.Rand) (worlds []world) {
	fours, coin := 1, func() bool { return random.IntN(2) == 0 }
	if o.FullSpeed {
		fours = 6
	}
	for range fours {
		worlds = append(worlds,
			world{mix: podMix, rules: model.Rules{ByUse: coin(), Limit: pick(random, 0, 2)}},
			world{mix: podMix, rules: model.Rules{Clean: true, Limit: pick(random, 0, 1, 2)}},
			world{mix: podMix, rules: model.Rules{WaitForHost: true, Clean: coin(), ByUse: coin(), Limit: pick(random, 0, 1)}},
			world{mix: claimMix, rules: model.Rules{Clean: random.IntN(4) == 0, ByUse: coin(), Limit: pick(random, 0, 2)}})
	}
	for n := range worlds {
		w := &worlds[n]
		w.run, w.number, w.format1, w.rules.Skew = o.Name, n, o.Format1, o.Skew
		// The order of use goes by the replicas' clocks.
		w.rules.ByUse = w.rules.ByUse && !o.Format1 && o.Skew == 0
		if o.Format1 {
			w.rules.Limit = 0
		}
	}
	return worlds
}
