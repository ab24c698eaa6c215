package reports

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestTheReportIsBoundedAndKeepsTheLongestStreak(t *testing.T) {
	var sum Objections
	now := time.Unix(0, 0)
	for i := range 1000 {
		name := fmt.Sprint("n", i)
		now = now.Add(time.Second)
		sum = sum.Plus(Objections{
			Schedulers:    map[string]Tally{name: {Races: 1, LostTo: map[string]int64{name: 1}}},
			Disagreements: []Disagreement{{Scheduler: name, Count: 1, Last: now}},
			Streaks:       []Streak{{Key: name, First: now, Last: now}, {Key: "stuck", First: now, Last: now}},
		}, now)
		stuck := slices.ContainsFunc(sum.Streaks, func(s Streak) bool { return s.Stuck(now) })
		if stuck != (i >= 300) {
			t.Fatalf("after %d seconds, that a pod is stuck is %t", i, stuck)
		}
	}
	got := []int{len(sum.Schedulers), len(sum.Schedulers["other"].LostTo), len(sum.Disagreements), len(sum.Streaks)}
	if want := []int{maxNames + 1, maxNames + 1, maxDisagreements, maxStreaks}; !slices.Equal(got, want) {
		t.Errorf("the sizes are %v, and not %v", got, want)
	}
	if races := sum.Schedulers["other"].Races; races != 1000-maxNames {
		t.Errorf("the other schedulers have %d races", races)
	}
	if sum.Streaks[0].Stuck(now.Add(streakGap)) {
		t.Error("a streak that has ended is stuck")
	}
}

func TestOneSchedulersDisagreementsHideNoOthers(t *testing.T) {
	now := time.Unix(0, 0)
	sum := Objections{Disagreements: []Disagreement{{Scheduler: "rare", Last: now}}}
	for i := range 2 * maxDisagreements {
		now = now.Add(time.Second)
		sum = sum.Plus(Objections{Disagreements: []Disagreement{{Namespace: fmt.Sprint(i), Last: now}}}, now)
	}
	if first, last := sum.Disagreements[0], sum.Disagreements[maxDisagreements-1]; last.Scheduler != "rare" ||
		!first.Last.Equal(now) {
		t.Errorf("they go from %v to %v", first, last)
	}
}
