package topology_test

import (
	"testing"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestNomineesCountInFavourOfAStockSchedulersPod(t *testing.T) {
	skewed, alone := CauseTypes{api.CauseTopologySpreadViolated}, CauseTypes{api.CausePodAffinityUnsatisfied}
	for name, c := range map[string]struct {
		rule              rule
		placed, nominated []string
		// The pod goes to a1.
		assuming, otherwise CauseTypes
	}{
		"a nominee on the same node":  {spreading("web"), nil, []string{"a1"}, nil, skewed},
		"one in the other zone":       {spreading("web"), []string{"a2"}, []string{"b1"}, nil, skewed},
		"too few there":               {spreading("web"), []string{"a1", "a2"}, []string{"b1"}, skewed, skewed},
		"one in the same zone":        {spreading("web"), []string{"a2"}, []string{"a2"}, skewed, skewed},
		"a partner that is nominated": {ofAnotherApp(beside("web")), []string{"b1"}, []string{"a2"}, nil, alone},
		"a partner far away":          {ofAnotherApp(beside("web")), []string{"b1"}, []string{"b2"}, alone, alone},
		"a peer that would lean back": {beside("web"), []string{"b1"}, []string{"a2"}, alone, alone},
	} {
		for assuming, want := range map[bool]CauseTypes{true: c.assuming, false: c.otherwise} {
			t.Run(name, func(t *testing.T) {
				s := twoZones(t)
				see := func(pod *constraint.ClusterPod, node string, source world.Source) {
					h := world.HoldingOf(pod.Pod)
					h.Host, h.Source, h.Labels = node, source, pod.Pod.Labels
					s.World.SeePod(h.UID, h)
				}
				for _, node := range c.placed {
					see(aPod("placed-"+node, "web"), node, world.Seen)
				}
				for _, node := range c.nominated {
					see(aPod("nominated-"+node, "web"), node, world.Nominated)
				}
				// Its own nomination must not count for it.
				pod := aPod("pod", "web", c.rule)
				see(pod, map[bool]string{true: "a1", false: "b1"}[pod.Spec.Affinity != nil], world.Nominated)
				verdict := s.Bind(AClusterRequest(pod, "a1", func(r *fit.Request) { r.Assuming = assuming }))
				Expect(t, TypesOf(verdict.Causes), want)
			})
		}
	}
}

func ofAnotherApp(r rule) rule {
	return func(p *constraint.ClusterPod) {
		p.Pod.Labels = Pairs("app=cache")
		r(p)
	}
}
