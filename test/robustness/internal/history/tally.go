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

var variety = Tally{
	"dry run Done": 5, "dry run Refused": 5, "bind independently Done": 5, "bind independently Refused": 2,
	"create claim set Done": 1, "create claim set Waiting": 2, "create claim set Refused": 1, "renew claim Done": 2,
	"HostSelectorMismatch": 2, "VictimNotPreemptible": 1, "VictimTaken": 1, "victims": 2, "holders expired": 1,
	"claims of sets served from the queue": 1, "claims served before older ones of lower priority": 1,
	"claims made at their namespace's limit": 2,
}

// Tally counts answers by verb and result, and the reads.
func (h *History) Tally() Tally {
	tally, stored := Tally{"lists": len(h.Lists)}, h.storedTags()
	for _, world := range h.Worlds {
		for _, call := range world.Calls {
			if call.Answer.Result != model.Unknown {
				tally["answers"]++
				tally.countAnswer(&call)
				continue
			}
			tally["unknown"]++
			if call.Request.Placements != nil && stored[call.Request.Tag] {
				tally["unknown bindings that were stored"]++
			}
		}
	}
	h.tallyCommits(tally)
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

func (t Tally) countAnswer(call *model.Call) {
	if call.Request.DryRun {
		t["dry run "+string(call.Answer.Result)]++
		return
	}
	t[string(call.Request.Verb)+" "+string(call.Answer.Result)]++
	for cause := range strings.SplitSeq(call.Answer.Causes, ",") {
		if cause != "" {
			t[cause[strings.Index(cause, ":")+1:]]++
		}
	}
}

// tallyCommits counts what no answer shows.
func (h *History) tallyCommits(tally Tally) {
	store := Store{}
	for _, commit := range h.Commits {
		for _, event := range commit.Events {
			old := store[event.Key]
			served := old.Claim.Waits() && event.Claim.Member != 0 && !h.Worlds[event.World].Rules.WaitForHost
			switch {
			case event.Pod.Preempted && !old.Pod.Preempted:
				tally["victims"]++
			case event.Claim.Expired && old.Claim.Member != 0:
				tally["holders expired"]++
			case served && event.Claim.Set != 0:
				tally["claims of sets served from the queue"]++
			case served && overtakes(store, old):
				tally["claims served before older ones of lower priority"]++
			}
			if rules := h.Worlds[event.World].Rules; event.Type == Added && event.Claim.Waits() &&
				rules.AtLimit(new(store.View(event.World)), event.Number) {
				tally["claims made at their namespace's limit"]++
			}
		}
		store.Apply(commit)
	}
}

func overtakes(store Store, claim Object) bool {
	return slices.ContainsFunc(store.List(model.ClaimResource, claim.World), func(other Object) bool {
		return other.Claim.Waits() && other.Sequence < claim.Sequence && other.Claim.Priority < claim.Claim.Priority
	})
}

// Add adds another run's counts.
func (t Tally) Add(other Tally) {
	for name, count := range other {
		t[name] += count
	}
}

// Enough returns ErrTooLittle unless each kind of traffic took place.
func (t Tally) Enough() error { return t.reaches(minimum) }

// Varied is Enough for the rarer kinds, which several runs may add up to.
func (t Tally) Varied() error { return t.reaches(variety) }

func (t Tally) reaches(minimum Tally) error {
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
