package fit_test

import (
	"fmt"
	"testing"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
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
		resized := AClusterPod("first", "cpu="+c.cpu, func(p *constraint.ClusterPod) { p.Pod.Spec.Host = "n" })
		causes := Decide(s, func(tx *world.Tx) []world.Cause {
			return fit.Resize(tx, resized, first.Pod.Spec.Requests, &fit.Guarded{})
		})
		Expect(t, c.cpu+fmt.Sprint(TypesOf(causes))+s.HeldCPU("n"), c.cpu+c.want+c.held)
	}
}
