package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"berth.dev/berth/test/robustness/internal/model"
)

// Tally counts what a run exercised.
type Tally map[string]int

// minimum is the least that makes a run worth believing.
var minimum = Tally{
	"answers": 300, "lists": 30, "events": 100, "resumptions inside a commit": 1,
	"bind Done": 3, "bind Refused": 3, "bind gang Done": 2, "bind gang Refused": 2,
	"create claim Done": 2, "create claim Waiting": 2, "delete claim Done": 2, "delete pod Done": 3, "set taint Done": 2,
}

// Tally counts answers by verb and result, and the reads.
func (h *History) Tally() Tally {
	tally, stored := Tally{"lists": len(h.Lists)}, h.storedTags()
	for _, world := range h.Worlds {
		for _, call := range world.Calls {
			if call.Answer.Result != model.Unknown {
				tally["answers"]++
				tally[fmt.Sprintf("%s %s", call.Request.Verb, call.Answer.Result)]++
				continue
			}
			tally["unknown"]++
			if call.Request.Tag != 0 && stored[call.Request.Tag] {
				tally["unknown bindings that were stored"]++
			}
		}
	}
	for _, watch := range h.Watches {
		tally["events"] += len(watch.Events)
		if watch.Expired {
			tally["expired watches"]++
		}
		if watch.From&LastIndex != LastIndex && len(watch.Events) > 0 {
			tally["resumptions inside a commit"]++
		}
	}
	return tally
}

// Add adds another run's counts.
func (t Tally) Add(other Tally) {
	for name, count := range other {
		t[name] += count
	}
}

// Enough returns ErrTooLittle unless each kind of traffic took place.
func (t Tally) Enough() error {
	for _, name := range slices.Sorted(maps.Keys(minimum)) {
		if t[name] < minimum[name] {
			return fmt.Errorf("%w: %q is %d, and must be %d", ErrTooLittle, name, t[name], minimum[name])
		}
	}
	return nil
}

func (t Tally) String() string {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		counts = append(counts, fmt.Sprintf("%s: %d", name, t[name]))
	}
	return strings.Join(counts, ", ")
}
