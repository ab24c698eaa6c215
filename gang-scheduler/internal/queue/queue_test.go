package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/client/podgroup"
)

type outcomes = map[string]string

func TestPlacement(t *testing.T) {
	const gpu, host = "nvidia.com/gpu=", corev1.LabelHostname
	prefersB := func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight: 1, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: host, Operator: corev1.NodeSelectorOpIn, Values: []string{"b"}},
				}},
			}},
		}}
	}
	for name, c := range map[string]struct {
		node  string
		gangs []gang
		want  string
	}{
		"pods of 1, 1, 3 and 3 GPUs":    {gpu + "4", []gang{mixed("g", 0, gpu+"1", gpu+"1", gpu+"3", gpu+"3")}, "abab"},
		"a first choice that was wrong": {"7", []gang{mixed("g", 0, "3", "3", "2", "2", "2", "2")}, "abbbaa"},
		"it packs":                      {"4", []gang{aGang("x", "1", 0, "b"), aGang("g", "1", 0, "", "")}, "bb"},
		"it packs GPUs before CPUs": {
			"cpu=8," + gpu + "8",
			[]gang{aGang("x", "4", 0, "a"), aGang("y", gpu+"2", 0, "b"), aGang("g", "cpu=1,"+gpu+"1", 0, "")}, "b",
		},
		"a preference":      {"4", []gang{aGang("x", "1", 0, "a"), aGang("g", "1", 0, "", "").with(prefersB)}, "bb"},
		"its own host port": {"4", []gang{aGang("g", "1", 0, "", "").with(listening)}, "ab"},
		"a pod that must be near a later one": {"4", []gang{func() gang {
			g := aGang("g", "1", 0, "", "")
			g[:1].with(near("role=head", host))
			g[1:].with(labelled("role=head"), selecting(host+"=b"))
			return g
		}()}, "bb"},
		"a replacement stays in its domain": {
			"4", []gang{aGang("x", "2", 0, "a"), aGang("g", "1", 0, "b", "").with(within(host))}, "bb",
		},
		"the pods that fit, if it has more than it needs": {"2", []gang{mixed("g", 0, "3", "2", "2").with(minimum(2))}, "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			w := nodesOf(t, c.node, c.node).add(c.gangs...)
			expect(t, w.pass(), outcomes{"g": placed})
			expect(t, w.nodes("g"), c.want)
		})
	}
}

func TestAProfileMaySpread(t *testing.T) {
	w := newWorld(t, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated}}}]`)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		w.node(name, "4")
	}
	w.add(aGang("g", "1", 0, "", "", "", "", "")).pass()
	expect(t, w.nodes("g"), "abcde")
}

func overstays(by time.Duration) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: time.Unix(1e9, 0).Add(-by)} }
}

func TestWhatAWaitingGangKeeps(t *testing.T) {
	large, other := func() gang { return aGang("g", "4", 0, "", "") }, func() gang { return aGang("x", "100m", 0, "a") }
	for name, c := range map[string]struct {
		gangs []gang
		small string
	}{
		"it waits for a pod that ends":        {[]gang{other(), large()}, queued},
		"and for one that is being deleted":   {[]gang{other().with(lasting, overstays(29*time.Second)), large()}, queued},
		"not for one that never ends":         {[]gang{other().with(lasting), large()}, placed},
		"nor for a daemon":                    {[]gang{other().with(daemon), large()}, placed},
		"nor for a static pod":                {[]gang{other().with(static), large()}, placed},
		"nor for one that has overstayed":     {[]gang{other().with(overstays(31 * time.Second)), large()}, placed},
		"nor for a resource that none has":    {[]gang{aGang("g", "cpu=4,example.com/gpu=1", 0, "", "")}, placed},
		"nor for its own pods":                {[]gang{aGang("g", "3", 0, "a", "b", "")}, placed},
		"it keeps only the nodes it will use": {[]gang{aGang("x", "2", 0, "a", "b"), aGang("g", "4", 0, "")}, placed},
		"and only what it needs of those":     {[]gang{aGang("x", "2", 0, "a"), aGang("g", "3", 0, "", "")}, placed},
		"it waits for a host port":            {[]gang{other().with(listening), large().with(listening)}, queued},
	} {
		t.Run(name, func(t *testing.T) {
			w := nodesOf(t, "4", "4").add(c.gangs...).add(aGang("small", "1", 0, ""))
			expect(t, w.pass(), outcomes{"g": unschedulable, "small": c.small})
		})
	}
}

func TestRoomIsKeptElsewhereOnceItsNodeHasGone(t *testing.T) {
	w := nodesOf(t, "2", "2", "2").add(aGang("x", "1", 0, "a", "b", "c"), aGang("p", "2", 0, ""), aGang("q", "2", 0, ""))
	w.pass()
	w.view.SetNode("b", nil)
	expect(t, w.add(aGang("small", "1", 0, "")).pass(), outcomes{"p": unschedulable, "q": unschedulable, "small": queued})
}

func TestTwoShortGangsDoNotWaitForEachOther(t *testing.T) {
	first := mixed("first", 0, "2", "4")
	first[0].Spec.NodeName = "a"
	w := nodesOf(t, "2", "4").add(first, aGang("second", "2", 0, "b", ""))
	expect(t, w.pass(), outcomes{"first": unschedulable, "second": placed})
}

func TestTheRoomOfAMemberIsKeptForAWhile(t *testing.T) {
	w := nodesOf(t, "2", "2").add(aGang("g", "2", 0, "a").with(minimum(2)), aGang("small", "1", 0, ""))
	expect(t, w.pass(), outcomes{"small": queued})
	w.now = w.now.Add(replacementTime)
	expect(t, w.pass(), outcomes{"small": placed})
	w.edit("g0", labelled("any=change"))
	expect(t, w.add(aGang("next", "1", 0, "")).pass(), outcomes{"next": placed})
}

func TestPodsAboveTheMinimumJoinSingly(t *testing.T) {
	g := aGang("g", "1", 0, "", "", "", "").with(minimum(2))
	w := nodesOf(t, "4").add(g[:2], aGang("between", "1", 0, ""), g[2:])
	expect(t, w.pass(), outcomes{"g": placed, "between": placed})
	expect(t, w.nodes("g"), "aa")
	w.add(aGang("urgent", "1", 1, "").with(peaceful))
	expect(t, w.pass(), outcomes{"urgent": placed, "g": unschedulable})
	w.remove("urgent0")
	w.pass()
	expect(t, w.nodes("g"), "aaa")
}

func aServingGroup(name string, pods int) gang {
	g := aGang(name, "1", 0, make([]string, pods)...)
	for i, pod := range g {
		pod.Labels = pairs(fmt.Sprintf("%[1]sgroup-key=%[2]s,%[1]sworker-index=%[3]d,%[1]sname=set",
			"leaderworkerset.sigs.k8s.io/", name, i))
		pod.Annotations = pairs("leaderworkerset.sigs.k8s.io/size=" + fmt.Sprint(pods))
	}
	return g.with(lasting)
}

func TestLeadersThatComeFirstMakeWholeGroups(t *testing.T) {
	for policy, want := range map[string]outcomes{
		"LeaderCreated": {"p": incomplete, "q": incomplete, "r": incomplete, "s": incomplete},
		"LeaderReady":   {"p": placed, "q": placed, "r": queued, "s": queued},
		"not known":     {"p": placed, "q": placed, "r": queued, "s": queued},
	} {
		t.Run(policy, func(t *testing.T) {
			w, groups := nodesOf(t, "1", "1", "1", "1"), []gang{}
			for _, name := range []string{"p", "q", "r", "s"} {
				groups = append(groups, aServingGroup(name, 2))
				w.add(groups[len(groups)-1][:1])
			}
			if policy == "not known" {
				expect(t, w.pass()["p"], incomplete)
				w.now = w.now.Add(workersTime)
			} else {
				w.groups["set"] = &podgroup.Object{Spec: podgroup.ObjectSpec{StartupPolicy: policy}}
			}
			expect(t, w.pass(), want)
			for _, g := range slices.Backward(groups) {
				w.add(g[1:]).pass()
			}
			if policy != "LeaderCreated" {
				expect(t, []int{len(w.nodes("p")), len(w.nodes("q")), len(w.nodes("r") + w.nodes("s"))}, []int{2, 2, 0})
				return
			}
			expect(t, []int{len(w.nodes("s")), len(w.nodes("r")), len(w.nodes("p") + w.nodes("q"))}, []int{2, 2, 0})
		})
	}
}

func TestALeaderKeepsTheRoomOfItsOwnKindOfWorker(t *testing.T) {
	w := nodesOf(t, "1", "4")
	w.groups["set"] = &podgroup.Object{Spec: podgroup.ObjectSpec{StartupPolicy: "LeaderReady"}}
	w.groups["set"].Spec.LeaderWorkerTemplate.WorkerTemplate = &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: amounts("4")}}},
	}}
	w.add(aServingGroup("g", 2)[:1], aGang("small", "1", 0, ""))
	expect(t, w.pass(), outcomes{"g": placed, "small": queued})
	w.now = w.now.Add(time.Hour)
	expect(t, w.pass(), outcomes{"small": queued})
}

func TestTheMessageSaysWhy(t *testing.T) {
	for want, g := range map[string]gang{
		"even if the nodes that they may use were empty": aGang("g", "2", 0, "", "").with(within(corev1.LabelHostname)),
		"has the label zoen":                             aGang("g", "1", 0, "").with(within("zoen")),
		"even without the pods that will end":            aGang("g", "2", 0, "", ""),
		"free ports":                                     aGang("g", "100m", 0, "", "", "").with(listening),
		"has 1 of its 2 pods":                            aGang("g", "1", 0, "").with(minimum(2)),
		"pod g0 of the gang has scheduling gates": aGang("g", "1", 0, "").with(func(pod *corev1.Pod) {
			pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "gate"}}
		}),
		`pod g0: persistentvolumeclaim "data" not found`: aGang("g", "1", 0, "").with(mounting("data")),
	} {
		w := nodesOf(t, "2", "2").add(aGang("x", "1", 0, "a").with(lasting), g)
		if w.pass(); !strings.Contains(w.waits["g"].Message, want) {
			t.Errorf("got %+v, want %q", w.waits["g"], want)
		}
	}
}

func mounting(claim string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}}}
	}
}

func TestAPassLooksOnlyAtGangsThatNeedIt(t *testing.T) {
	w := nodesOf(t, "4").add(aGang("runs", "1", 0, "a"), aGang("g", "1", 0, ""))
	w.pass()
	w.now = w.now.Add(2 * trustTime)
	w.pass()
	w.pass()
	expect(t, w.Idle(), true)
	w.edit(types.UID("runs0"), labelled("any=change"))
	expect(t, w.view.Unsettled(), []podgroup.ID{{Namespace: "ns", Name: "runs", Kind: podgroup.Labelled}})
}

func TestPodsOfAGroupWithoutAMinimumStayInOneDomain(t *testing.T) {
	w := nodesOf(t, "1", "1")
	w.groups["g"] = &podgroup.Object{}
	w.add(aGang("g", "1", 0, "", "").with(within(corev1.LabelHostname), func(pod *corev1.Pod) {
		pod.Labels = pairs("scheduling.x-k8s.io/pod-group=g")
		delete(pod.Annotations, podgroup.SizeAnnotation)
	}))
	w.pass()
	expect(t, len(w.commits), 1)
}

func TestJobsThatGoFromOneCompletionToTheNextStarveNobody(t *testing.T) {
	for name, running := range map[string]gang{
		"the next pod is not made yet": aGang("x", "1", 0, "a").with(minimum(2)),
		"the next pod is committed":    aGang("x", "1", 0, "a", ""),
	} {
		w := nodesOf(t, "4", "4").add(running, aGang("g", "4", 0, "", ""), aGang("small", "1", 0, ""))
		if got := w.pass(); got["g"] != unschedulable || got["small"] != queued {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestNobodyWaitsForAGangThatStaysShort(t *testing.T) {
	w := nodesOf(t, "4", "4").add(aGang("x", "100m", 0, "a").with(minimum(2)), aGang("g", "4", 0, "", ""))
	w.pass()
	w.now = w.now.Add(replacementTime)
	w.pass()
	expect(t, w.add(aGang("small", "1", 0, "")).pass(), outcomes{"g": unschedulable, "small": placed})
	expect(t, len(w.Short()), 1)
}

func TestAGangWaitsWithThePodsThatCanEverFit(t *testing.T) {
	w := nodesOf(t, "2", "2").add(aGang("x", "1", 0, "a", "b"), mixed("g", 0, "3", "2", "2").with(minimum(2)))
	expect(t, w.add(aGang("small", "1", 0, "")).pass(), outcomes{"g": unschedulable, "small": queued})
	expect(t, w.waits["g"].Message, "there is not yet room for all 2 pods of the gang")
}

func TestPodsThatAResidentTellsApartAreNotAlike(t *testing.T) {
	g := aGang("g", "1", 0, "", "")
	g[1:].with(labelled("role=worker"))
	w := nodesOf(t, "2", "2").add(aGang("x", "1", 0, "a").with(lasting),
		aGang("y", "500m", 0, "b").with(lasting, avoiding("role=worker", corev1.LabelHostname)), g)
	w.pass()
	expect(t, w.nodes("g"), "ba")
}

func TestTheWorkersOfALeaderAreExpectedAsTheyWillBeAdmitted(t *testing.T) {
	w := nodesOf(t, "cpu=2,nvidia.com/gpu=1")
	node := w.view.Empty.Node("a").Node().DeepCopy()
	node.Spec.Taints = []corev1.Taint{{Key: "nvidia.com/gpu", Effect: corev1.TaintEffectNoSchedule}}
	node.Labels["zone"] = "one"
	w.view.SetNode("a", node)
	w.node("b", "1", "zone=one")
	w.groups["set"] = &podgroup.Object{Spec: podgroup.ObjectSpec{StartupPolicy: "LeaderReady"}}
	w.groups["set"].Spec.LeaderWorkerTemplate.WorkerTemplate = &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: amounts("nvidia.com/gpu=1")}}},
	}}
	w.add(aServingGroup("g", 2)[:1].with(labelled("role=leader"), avoiding("role=leader", "zone")))
	expect(t, w.pass(), outcomes{"g": placed})
}
