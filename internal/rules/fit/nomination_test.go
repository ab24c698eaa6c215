package fit_test

import (
	"testing"
	"time"

	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A scheduler may have chosen the node before the preemption, and counted the pod when it chose the victim.
func TestAStockSchedulersPodMayTakeWhatAPreemptorWillNotNeed(t *testing.T) {
	for _, c := range []struct {
		preemptor string
		assuming  bool
		want      api.BindingResult
	}{{"cpu=3", true, api.ResultBound}, {"cpu=4", true, api.ResultRefused}, {"cpu=3", false, api.ResultRefused}} {
		s := NewScene(t, ANode("n", "cpu=4"))
		s.World.SeePod("victim",
			&world.Holding{Host: "n", UID: "victim", Source: world.Seen, Requests: Amounts("cpu=3"), Terminating: true})
		s.World.SeePod("preemptor",
			&world.Holding{Host: "n", UID: "preemptor", Source: world.Nominated, Requests: Amounts(c.preemptor), Priority: 9})
		r := AClusterRequest(AClusterPod("web", "cpu=1"), "n", func(r *fit.Request) { r.Assuming = c.assuming })
		Expect(t, s.Bind(r).Result, c.want)
	}
}

func TestANominationLapsesOnceItsRoomHasBeenFreeForAMinute(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=1"))
	s.World.SeePod("victim",
		&world.Holding{Host: "n", UID: "victim", Source: world.Seen, Requests: Amounts("cpu=1"), Terminating: true})
	s.World.SeePod("dead",
		&world.Holding{Host: "n", UID: "dead", Source: world.Nominated, Requests: Amounts("cpu=1"), Priority: 9})
	after := func(seconds int) string {
		for range seconds {
			s.Now = s.Now.Add(time.Second)
			fit.AgeNominations(s.World, s.Now)
		}
		return s.Guard(AClusterPod("web", "cpu=1"), "n")
	}
	Expect(t, after(300), "Refused[InsufficientResource]")
	s.World.SeePod("victim", nil)
	Expect(t, after(55), "Refused[InsufficientResource]")
	Expect(t, after(10), "Bound[]")
}
