package fit_test

import (
	"fmt"
	"testing"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/reservation"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
)

func TestAResizeIsRefusedOnlyForRoomThatIsPromised(t *testing.T) {
	for _, c := range []struct {
		cpu         string
		otherLanded bool
		want, held  string
	}{
		{"500m", false, "[]", "2"},
		{"2", false, "[]", "3"},
		{"3", false, "[InsufficientResource]", "2"},
		{"3", true, "[]", "4"},
		{"4", false, "[]", "5"},
	} {
		s := NewScene(t, ANode("n", "cpu=3"))
		first, other := AClusterPod("first", "cpu=1"), AClusterPod("other", "cpu=1")
		s.See(first, "n", "11")
		if s.Guard(other, "n"); c.otherLanded {
			s.See(other, "n", "12")
		}
		causes, _ := resize(s, "first", c.cpu, "n")
		Expect(t, c.cpu+fmt.Sprint(TypesOf(causes))+s.HeldCPU("n"), c.cpu+c.want+c.held)
	}
}

// resize grows a pod of one CPU.
func resize(s *Scene, name, cpu, host string) (causes []world.Cause, turn reservation.Turn) {
	resized := AClusterPod(name, "cpu="+cpu, func(p *constraint.ClusterPod) { p.Pod.Spec.Host = host })
	return Decide(s, func(tx *world.Tx) []world.Cause {
		causes, turn = fit.Resize(tx, resized, AClusterPod(name, "cpu=1").Pod.Spec.Requests, &fit.Guarded{Writer: "user"})
		return causes
	}), turn
}

func TestAPodThatGrowsOnItsWayCountsInFullOnceTheResizeHasLanded(t *testing.T) {
	s, pod := NewScene(t, ANode("n", "cpu=2")), AClusterPod("web", "cpu=1")
	s.Guard(pod, "n")
	resize(s, "web", "2", "")
	s.See(AClusterPod("bystander", ""), "", "20")
	s.End(s.Reservation(pod, ""), "20")
	Expect(t, s.Reservation(pod, "") == nil, true)
	Expect(t, s.Guard(AClusterPod("other", "cpu=1"), "n"), "Refused[InsufficientResource]")
}

func TestResizesThatNeverLandKeepTheRoomOfAFewPods(t *testing.T) {
	s, passed := NewScene(t, ANode("n", "cpu=1000")), 0
	for i := range 100 {
		name := fmt.Sprint("p", i)
		s.See(AClusterPod(name, "cpu=1"), "n", fmt.Sprint(11+i))
		if _, turn := resize(s, name, "2", "n"); turn == reservation.Now {
			passed++
		}
	}
	Expect(t, fmt.Sprint(passed, " ", s.HeldCPU("n")), "9 109")
}
