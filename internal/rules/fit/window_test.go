package fit_test

import (
	"fmt"
	"testing"
	"time"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
)

func writer(name string) func(*fit.Guarded) { return func(g *fit.Guarded) { g.Writer = name } }

// passing sends so many new pods of one writer, and gives those that pass.
func passing(
	s *Scene, name string, count int, edits ...func(*constraint.ClusterPod),
) (passed []*constraint.ClusterPod) {
	for i := range count {
		if pod := AClusterPod(fmt.Sprint("p", s.World.Revision(), "-", i), "cpu=1", edits...); s.Guard(pod, "n",
			writer(name)) == "Bound[]" {
			passed = append(passed, pod)
		}
	}
	return passed
}

func unborn(p *constraint.ClusterPod) { p.Pod.ResourceVersion = "" }

func TestWritesThatNeverLandKeepTheRoomOfAFewPods(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=1000"))
	Expect(t, len(passing(s, "creator", 100, unborn)), 3)
	Expect(t, len(passing(s, "binder", 100)), 9)
	s.Now = s.Now.Add(20 * time.Second)
	Expect(t, len(passing(s, "creator", 100, unborn)), 1)
	Expect(t, s.HeldCPU("n"), "13")
}

func TestAWriterWhosePodsLandIsSoonHeldBackNoMore(t *testing.T) {
	s, version, rounds := NewScene(t, ANode("n", "cpu=10000")), 10, 0
	for landed := 0; landed < 1000 && rounds < 100; rounds++ {
		for _, pod := range passing(s, "binder", 1000-landed) {
			landed, version = landed+1, version+1
			s.See(pod, "n", fmt.Sprint(version))
			s.End(s.Reservation(pod, "n"), fmt.Sprint(version))
		}
	}
	Expect(t, rounds, 7)
	s.Now = s.Now.Add(time.Minute)
	Expect(t, len(passing(s, "binder", 100)), 9)
}

func TestManyControllersOfOneNamespaceKeepLittleRoomToo(t *testing.T) {
	s, passed := NewScene(t, ANode("n", "cpu=1000")), 0
	for i := range 100 {
		passed += len(passing(s, fmt.Sprint("controller-", i), 2, unborn))
	}
	Expect(t, passed, 17)
	Expect(t, len(passing(s, "binder", 1)), 1)
}
