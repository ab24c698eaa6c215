package reports

import (
	"maps"
	"slices"
	"time"
)

// AuditPath has an Audit.
const AuditPath = prefix + "guard/report"

// ReasonUnchecked is that of the event for a pod that passed the guard by, and breaks a constraint.
const ReasonUnchecked = "LandedUnchecked"

// ByUser starts the name that stands for a scheduler when a user chose the node, by spec.nodeName, or resized the pod.
const ByUser = "user "

// Audit is what the guards of all replicas have seen.
type Audit struct {
	Objections `json:",inline"`
	// Passed counts the bindings and the creations that were let through, by scheduler.
	Passed map[string]int64 `json:"passed,omitempty"`
	// AuditSchedulers is the flag of the replica that answers.
	AuditSchedulers []string `json:"auditSchedulers,omitempty"`
}

// Objections sum up the writes that the guard refused, or would have. Their size is bounded.
type Objections struct {
	Schedulers map[string]Tally `json:"schedulers,omitempty"`
	// Disagreements has the latest first.
	Disagreements []Disagreement `json:"disagreements,omitempty"`
	// Streaks has the longest first.
	Streaks []Streak `json:"streaks,omitempty"`
}

// Tally counts the objections to one scheduler's writes.
type Tally struct {
	// Refused counts those that were enforced.
	Refused       int64 `json:"refused,omitempty"`
	Races         int64 `json:"races,omitempty"`
	Disagreements int64 `json:"disagreements,omitempty"`
	// LostTo counts races by rival. One race may have several.
	LostTo map[string]int64 `json:"lostTo,omitempty"`
}

// Disagreement counts the writes of one scheduler in one namespace that one cause would refuse however often they were
// tried.
type Disagreement struct {
	Scheduler string    `json:"scheduler"`
	Namespace string    `json:"namespace"`
	Cause     string    `json:"cause"`
	Count     int64     `json:"count"`
	Last      time.Time `json:"last"`
	// User, Pod, Node and Message are those of the last.
	User    string `json:"user"`
	Pod     string `json:"pod"`
	Node    string `json:"node,omitempty"`
	Message string `json:"message"`
}

// Streak is a run of refusals of one pod, or of the pods that one controller tries to create.
type Streak struct {
	Namespace string    `json:"namespace"`
	Key       string    `json:"key"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	// Pod and Message are those of the last.
	Pod     string `json:"pod"`
	Message string `json:"message"`
}

const (
	maxNames, maxDisagreements, maxStreaks = 32, 128, 64
	// streakGap ends a streak. It is longer than a scheduler waits before it tries again.
	streakGap = 3 * time.Minute
	// StuckAfter is how long a streak must have lasted to be reported.
	StuckAfter = 5 * time.Minute
)

// Stuck reports whether a streak is long, and goes on.
func (s Streak) Stuck(now time.Time) bool {
	return s.Last.Sub(s.First) >= StuckAfter && now.Sub(s.Last) < streakGap
}

// Slot is the key under which to count a name, which is "other" once there are too many.
func Slot[V any](counts map[string]V, name string) string {
	if _, known := counts[name]; known || len(counts) < maxNames {
		return name
	}
	return "other"
}

// Plus adds later objections, and leaves both as they are.
func (o Objections) Plus(later Objections, now time.Time) Objections {
	sum := Objections{
		Schedulers: map[string]Tally{}, Disagreements: slices.Clone(o.Disagreements),
		Streaks: slices.DeleteFunc(slices.Clone(o.Streaks), func(s Streak) bool { return now.Sub(s.Last) >= streakGap }),
	}
	maps.Copy(sum.Schedulers, o.Schedulers)
	for name, tally := range later.Schedulers {
		name = Slot(sum.Schedulers, name)
		sum.Schedulers[name] = sum.Schedulers[name].plus(tally)
	}
	for _, d := range later.Disagreements {
		if i := slices.IndexFunc(sum.Disagreements, d.like); i >= 0 {
			d.Count += sum.Disagreements[i].Count
			sum.Disagreements = slices.Delete(sum.Disagreements, i, i+1)
		}
		sum.Disagreements = append(sum.Disagreements, d)
	}
	for _, s := range later.Streaks {
		if i := slices.IndexFunc(sum.Streaks, s.like); i >= 0 {
			s.First = sum.Streaks[i].First
			sum.Streaks = slices.Delete(sum.Streaks, i, i+1)
		}
		sum.Streaks = append(sum.Streaks, s)
	}
	slices.SortStableFunc(sum.Disagreements, func(a, b Disagreement) int { return b.Last.Compare(a.Last) })
	slices.SortStableFunc(sum.Streaks, func(a, b Streak) int { return a.First.Compare(b.First) })
	for len(sum.Disagreements) > maxDisagreements {
		sum.Disagreements = withoutOne(sum.Disagreements)
	}
	sum.Streaks = sum.Streaks[:min(len(sum.Streaks), maxStreaks)]
	return sum
}

// withoutOne drops the oldest of the scheduler that has the most, so that one which is exempted hides no other.
func withoutOne(all []Disagreement) []Disagreement {
	counts, last := map[string]int{}, 0
	for i, d := range all {
		if counts[d.Scheduler]++; counts[d.Scheduler] >= counts[all[last].Scheduler] {
			last = i
		}
	}
	return slices.Delete(all, last, last+1)
}

func (d Disagreement) like(other Disagreement) bool {
	return d.Scheduler == other.Scheduler && d.Namespace == other.Namespace && d.Cause == other.Cause
}

func (s Streak) like(other Streak) bool { return s.Namespace == other.Namespace && s.Key == other.Key }

func (t Tally) plus(other Tally) Tally {
	sum := Tally{
		t.Refused + other.Refused, t.Races + other.Races, t.Disagreements + other.Disagreements, map[string]int64{},
	}
	maps.Copy(sum.LostTo, t.LostTo)
	for rival, races := range other.LostTo {
		sum.LostTo[Slot(sum.LostTo, rival)] += races
	}
	return sum
}
