package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type rule = func(*constraint.ClusterPod)

func aPod(name, app string, rules ...rule) *constraint.ClusterPod {
	pod := AClusterPod(name, "")
	pod.Pod.Labels, pod.Spec = Pairs("app="+app), &corev1.PodSpec{}
	return With(pod, rules)
}

func terms(app, key string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{LabelSelector: Selecting("app=" + app), TopologyKey: key}}
}

func avoiding(app, key string) rule {
	return func(p *constraint.ClusterPod) { p.AntiAffinity = terms(app, key) }
}

func beside(app string) rule {
	return func(p *constraint.ClusterPod) {
		p.Spec.Affinity = &corev1.Affinity{
			PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(app, "zone")},
		}
	}
}

func spreading(app string) rule {
	return func(p *constraint.ClusterPod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: Selecting("app=" + app)},
		}
	}
}

// twoZones has the nodes a1, a2, b1 and b2.
func twoZones(t *testing.T) *Scene {
	s := NewScene(t)
	for _, name := range []string{"a1", "a2", "b1", "b2"} {
		s.Add(ANode(name, "cpu=8", func(h *api.Host) { h.Labels["zone"] = name[:1] }))
	}
	return s
}

func TestASetIsJudgedByTheStateThatItLeaves(t *testing.T) {
	web := func(r rule, nodes ...string) (requests []fit.Request) {
		for i, node := range nodes {
			requests = append(requests, AClusterRequest(aPod(fmt.Sprint("web-", i), "web", r), node))
		}
		return requests
	}
	db := func(node string) fit.Request { return AClusterRequest(aPod("db", "db"), node) }
	for name, c := range map[string]struct {
		requests []fit.Request
		cause    metav1.CauseType
	}{
		"even at the end":       {web(spreading("web"), "a1", "a1", "a2", "b1", "b1"), ""},
		"uneven at the end":     {web(spreading("web"), "a1", "a1", "a2", "b1"), api.CauseTopologySpreadViolated},
		"beside a peer":         {append(web(beside("db"), "a1"), db("a2")), ""},
		"far from the peer":     {append(web(beside("db"), "a1"), db("b1")), api.CausePodAffinityUnsatisfied},
		"beside each other":     {web(beside("web"), "a1", "a2"), ""},
		"split over the zones":  {web(beside("web"), "a1", "b1"), api.CausePodAffinityUnsatisfied},
		"apart":                 {web(avoiding("web", "zone"), "a1", "b1"), ""},
		"together":              {web(avoiding("web", "zone"), "a1", "a2"), api.CausePodAntiAffinityConflict},
		"with one that it bars": {append(web(avoiding("db", "zone"), "a1"), db("a2")), api.CausePodAntiAffinityConflict},
	} {
		for _, order := range []string{"forwards", "backwards"} {
			t.Run(name+" "+order, func(t *testing.T) {
				s := twoZones(t)
				var cause metav1.CauseType
				for _, v := range s.BindSet(fit.Set{Atomic: true, Requests: c.requests}) {
					for _, found := range v.Causes {
						cause = found.Type
					}
				}
				Expect(t, cause, c.cause)
				Expect(t, s.Pod("web-0") != nil, c.cause == "")
			})
			slices.Reverse(c.requests)
		}
	}
}

func TestARefusedSetLeavesNoTermBehind(t *testing.T) {
	s := twoZones(t)
	s.BindSet(fit.Set{Atomic: true, Requests: []fit.Request{
		AClusterRequest(aPod("shy", "web", avoiding("db", "zone")), "a1"), AClusterRequest(aPod("lost", "web"), "nowhere"),
	}})
	Expect(t, s.Bind(AClusterRequest(aPod("db", "db"), "a1")).Causes, nil)
}

func TestATermThatCannotBeParsedHarmsOnlyItsPod(t *testing.T) {
	s := twoZones(t)
	broken := aPod("broken", "web", avoiding("web", "zone"))
	broken.AntiAffinity[0].LabelSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Like"}}
	causes := s.Bind(AClusterRequest(broken, "a1")).Causes
	Expect(t, TypesOf(causes), CauseTypes{api.CauseHostSelectorMismatch})
	Expect(t,
		strings.Contains(causes[0].Message, "podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0]"), true)

	s.World.SeePod("around", aHolding("around", "a1", "web", broken.AntiAffinity))
	Expect(t, s.Bind(AClusterRequest(aPod("web", "web"), "a1")).Causes, nil)
}

func TestAPodsOwnHoldDoesNotSkewItsSet(t *testing.T) {
	s := twoZones(t)
	s.Add(ANode("c1", "cpu=8", func(h *api.Host) { h.Labels["zone"] = "c" }))
	held, peer := aPod("held", "web", spreading("web")), aPod("peer", "web", spreading("web"))
	guarded := AClusterRequest(held, "a1", func(r *fit.Request) { r.Preconditions.UID = &held.Pod.UID })
	Expect(t, s.BindSet(fit.Set{Requests: []fit.Request{guarded}, Guard: &fit.Guarded{}})[0].Causes, nil)
	set := fit.Set{Atomic: true, Requests: []fit.Request{AClusterRequest(held, "a2"), AClusterRequest(peer, "b1")}}
	for _, v := range s.BindSet(set) {
		Expect(t, v.Result, api.ResultBound)
	}
}

func TestANomineesAntiAffinityCountsWhereKubeSchedulerHeedsIt(t *testing.T) {
	conflict := CauseTypes{api.CausePodAntiAffinityConflict}
	for name, c := range map[string]struct {
		rules        []rule
		placedAvoids string
		node         string
		want         CauseTypes
	}{
		"a plain pod":                     {nil, "other", "a1", nil},
		"a pod with anti-affinity":        {[]rule{avoiding("other", "zone")}, "other", "a1", conflict},
		"a pod with affinity":             {[]rule{beside("web")}, "other", "a1", conflict},
		"a pod that a placed one forbids": {nil, "web", "a1", conflict},
		"on another node of the zone":     {nil, "web", "a2", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := twoZones(t)
			nominee := aHolding("nominee", "a1", "db", terms("web", "zone"))
			nominee.Source = world.Nominated
			s.World.SeePod(nominee.UID, nominee)
			s.World.SeePod("placed", aHolding("placed", "b1", "db", terms(c.placedAvoids, "zone")))
			Expect(t, TypesOf(s.Bind(AClusterRequest(aPod("web", "web", c.rules...), c.node)).Causes), c.want)
		})
	}
}

func TestANomineesAntiAffinityCountsAgainstASetInAnyOrder(t *testing.T) {
	web := AClusterRequest(aPod("web", "web"), "a1")
	wary := AClusterRequest(aPod("wary", "db", avoiding("web", "zone")), "b1")
	for position, requests := range [][]fit.Request{{web, wary}, {wary, web}} {
		s := twoZones(t)
		nominee := aHolding("nominee", "a1", "db", terms("web", "zone"))
		nominee.Source = world.Nominated
		s.World.SeePod(nominee.UID, nominee)
		Expect(t, TypesOf(s.BindSet(fit.Set{Atomic: true, Requests: requests})[position].Causes),
			CauseTypes{api.CausePodAntiAffinityConflict})
	}
}

func TestANomineeCountsAgainstASetOfMixedPrioritiesInAnyOrder(t *testing.T) {
	low, high := AClusterPod("low", "cpu=1"), AClusterPod("high", "cpu=1")
	high.Pod.Spec.Priority = 10
	for _, pods := range [][]*constraint.ClusterPod{{low, high}, {high, low}} {
		s := NewScene(t, ANode("n", "cpu=2"))
		nominee := world.HoldingOf(AClusterPod("nominee", "cpu=1").Pod)
		nominee.Source, nominee.Host, nominee.Priority = world.Nominated, "n", 5
		s.World.SeePod(nominee.UID, nominee)
		set := fit.Set{Atomic: true, Requests: []fit.Request{AClusterRequest(pods[0], "n"), AClusterRequest(pods[1], "n")}}
		causes := s.BindSet(set)[1].Causes
		Expect(t, TypesOf(causes), CauseTypes{api.CauseInsufficientResource})
		Expect(t, causes[0].Other.Name, "nominee")
	}
}

func TestANomineeCountsTowardsTheSpreadOfASet(t *testing.T) {
	for node, want := range map[string]CauseTypes{"a1": {api.CauseTopologySpreadViolated}, "b1": nil} {
		s := twoZones(t)
		nominee := aHolding("nominee", "a1", "web", nil)
		nominee.Source = world.Nominated
		s.World.SeePod(nominee.UID, nominee)
		set := fit.Set{Atomic: true, Requests: []fit.Request{
			AClusterRequest(aPod("web", "web", spreading("web")), node), AClusterRequest(aPod("db", "db"), "b1"),
		}}
		Expect(t, TypesOf(s.BindSet(set)[0].Causes), want)
	}
}

func TestASetOverrulesTheNominationsOfItsOwnPodsInAnyOrder(t *testing.T) {
	web := AClusterRequest(aPod("web", "web"), "a1")
	wary := AClusterRequest(aPod("wary", "db", avoiding("web", "zone")), "b1")
	for _, requests := range [][]fit.Request{{web, wary}, {wary, web}} {
		s := twoZones(t)
		nominee := aHolding("wary", "a1", "db", terms("web", "zone"))
		nominee.Source, nominee.UID = world.Nominated, wary.Cluster.Pod.UID
		s.World.SeePod(nominee.UID, nominee)
		for _, verdict := range s.BindSet(fit.Set{Atomic: true, Requests: requests}) {
			Expect(t, verdict.Result, api.ResultBound)
		}
	}
}
