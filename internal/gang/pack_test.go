package gang

import (
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	. "berth.dev/berth/internal/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// running is a gang of pods of one size, each on one of the nodes. Those without a node wait.
func running(name, cpu string, priority int32, nodes ...string) (pods []*corev1.Pod) {
	for i, node := range nodes {
		pod := &corev1.Pod{ObjectMeta: Named(NS, fmt.Sprint(name, i)), Spec: corev1.PodSpec{
			SchedulerName: schedulerName, NodeName: node, Priority: &priority,
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: Amounts("cpu=" + cpu)}}},
		}}
		pod.Labels = map[string]string{gangLabel: name}
		pod.Annotations = map[string]string{sizeAnnotation: fmt.Sprint(len(nodes))}
		pods = append(pods, pod)
	}
	return pods
}

func edited(pods []*corev1.Pod, edit func(*corev1.Pod)) []*corev1.Pod {
	for _, pod := range pods {
		edit(pod)
	}
	return pods
}

func asMirror(pod *corev1.Pod) { pod.Annotations[corev1.MirrorPodAnnotationKey] = "x" }

// onTwoNodes is a cluster of the nodes a and b, with two CPUs each.
func onTwoNodes(pods ...[]*corev1.Pod) *snapshot {
	return withTwoNodes(observation{pods: slices.Concat(pods...)})
}

func withTwoNodes(o observation) *snapshot {
	for _, name := range []string{"a", "b"} {
		o.nodes = append(o.nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
			Status:     corev1.NodeStatus{Allocatable: Amounts("cpu=2")},
		})
	}
	return newSnapshot(o)
}

func TestTheFewestAndLowestArePreempted(t *testing.T) {
	for name, c := range map[string]struct {
		pods      [][]*corev1.Pod
		protected string
		want      []string
	}{
		"the lowest": {
			pods: [][]*corev1.Pod{running("low", "2", 1, "b"), running("middle", "2", 2, "a")}, want: []string{"low"},
		},
		"the fewest": {
			pods: [][]*corev1.Pod{running("pair", "1", 1, "a", "a"), running("one", "2", 1, "b")}, want: []string{"one"},
		},
		"no more than it needs": {
			pods: [][]*corev1.Pod{running("x", "1", 1, "a"), running("y", "1", 1, "a"), running("z", "1", 1, "b")},
			want: []string{"z"},
		},
		"not what a budget protects": {
			pods:      [][]*corev1.Pod{running("low", "2", 1, "a"), running("middle", "2", 2, "b")},
			protected: "low", want: []string{"middle"},
		},
		"unless it must": {
			pods:      [][]*corev1.Pod{running("low", "2", 1, "a"), running("peer", "2", 5, "b")},
			protected: "low", want: []string{"low"},
		},
		"another gang whole": {
			pods: [][]*corev1.Pod{running("pair", "1", 1, "a", "b"), running("peer", "1", 5, "b")}, want: []string{"pair"},
		},
		"no static pod": {
			pods: [][]*corev1.Pod{edited(running("static", "2", 1, "a"), asMirror), running("middle", "2", 2, "b")},
			want: []string{"middle"},
		},
		"no peer": {pods: [][]*corev1.Pod{running("peer", "1", 5, "a", "b")}},
	} {
		t.Run(name, func(t *testing.T) {
			snap := onTwoNodes(append(c.pods, running("new", "2", 5, ""))...)
			budget := &policyv1.PodDisruptionBudget{ObjectMeta: Named(NS, "budget"), Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{gangLabel: c.protected}},
			}}
			g := snap.gangs[id{NS, "new", gangLabel}]
			var got []string
			protected := protectedBy([]*policyv1.PodDisruptionBudget{budget}, snap.gangs)
			if p := newSearch(g, g.waiting, snap.nodes).preempt(snap.gangs, protected); p != nil {
				for _, victim := range p.victims {
					got = append(got, victim.name)
				}
			}
			Expect(t, got, c.want)
		})
	}
}

func TestAsFewProtectedPodsArePreemptedAsCanBe(t *testing.T) {
	snap := onTwoNodes(running("x", "1", 1, "a"), running("y", "1", 1, "a"), running("middle", "2", 2, "b"),
		running("new", "1", 5, "", "", ""))
	g, protected := snap.gangs[id{NS, "new", gangLabel}], sets.New[*gang]()
	protected.Insert(snap.gangs[id{NS, "x", gangLabel}], snap.gangs[id{NS, "y", gangLabel}])
	victims := sets.New(newSearch(g, g.waiting, snap.nodes).preempt(snap.gangs, protected).victims...)
	Expect(t, []int{len(victims), len(victims.Intersection(protected))}, []int{2, 1})
}

func TestSpreadIsNoReasonToPreemptWhatIsProtected(t *testing.T) {
	snap := onTwoNodes(running("x", "1", 1, "a"), running("y", "1", 1, "a"), running("z", "2", 1, "b"),
		edited(running("new", "1", 5, "", ""), func(pod *corev1.Pod) {
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 2, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: Selecting(gangLabel + "=new"),
			}}
		}))
	g, z := snap.gangs[id{NS, "new", gangLabel}], snap.gangs[id{NS, "z", gangLabel}]
	victims := newSearch(g, g.waiting, snap.nodes).preempt(snap.gangs, sets.New(z)).victims
	Expect(t, len(victims) == 2 && !slices.Contains(victims, z), true)
}

func TestAReplacementAvoidsOnlyThePeersThatItsTermSelects(t *testing.T) {
	pods := running("g", "1", 0, "a", "b", "")
	edited(pods[1:], func(worker *corev1.Pod) {
		worker.Labels["role"] = "worker"
		worker.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: Selecting("role=worker"), TopologyKey: corev1.LabelHostname},
			},
		}}
	})
	snap := onTwoNodes(pods)
	g := snap.gangs[id{NS, "g", gangLabel}]
	p := newSearch(g, g.waiting, snap.nodes).pack(freeNow, nil)
	Expect(t, p != nil && p.nodes[g.waiting[0]].Name == "a", true)
}

func TestPodsThatSucceededCountOnlyForTheirOwnRun(t *testing.T) {
	for owner, want := range map[types.UID]int{"job": 0, "later job": 2} {
		pods := edited(running("g", "1", 0, "a", "a", ""), func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{UID: "job", Controller: new(true)}}
		})
		edited(pods[:2], func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
		pods[2].OwnerReferences[0].UID = owner
		missing, err := onTwoNodes(pods).gangs[id{NS, "g", gangLabel}].missing(nil)
		Expect(t, err, nil)
		Expect(t, missing, want)
	}
}

func TestAnEarlierRunDoesNotHideThatARunningGangIsShort(t *testing.T) {
	pods := edited(running("g", "1", 0, "a", "a", "b"), func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{UID: "job", Controller: new(true)}}
		pod.Annotations[sizeAnnotation] = "2"
	})
	edited(pods[:2], func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	pods[2].OwnerReferences[0].UID = "later job"
	missing, err := onTwoNodes(pods).gangs[id{NS, "g", gangLabel}].missing(nil)
	Expect(t, err, nil)
	Expect(t, missing, 1)
}

func TestALabelledGangsNextWaveStartsWhole(t *testing.T) {
	pods := edited(running("g", "1", 0, "a", "a", ""), func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{UID: "job", Controller: new(true)}}
		pod.Annotations[sizeAnnotation] = "2"
	})
	edited(pods[:2], func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	missing, err := onTwoNodes(pods).gangs[id{NS, "g", gangLabel}].missing(nil)
	Expect(t, err, nil)
	Expect(t, missing, 1)
}

func TestAReplacementCountsThePeersOfOtherOwnersThatHaveSucceeded(t *testing.T) {
	for launchersCommit, want := range map[types.UID]int{"this run": 0, "an earlier run": 1} {
		o := observation{pods: edited(running("g", "1", 0, "a", "a", ""), func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{UID: "workers", Controller: new(true)}}
			pod.Annotations[sizeAnnotation] = "2"
		})}
		launcher, worker := o.pods[0], o.pods[1]
		launcher.OwnerReferences[0].UID = "launcher"
		launcher.Status.Phase, worker.Status.Phase = corev1.PodSucceeded, corev1.PodFailed
		for pod, commit := range map[*corev1.Pod]types.UID{launcher: launchersCommit, worker: "this run"} {
			stored := APod(pod.Name, "")
			stored.Status.ClusterPod = &api.ClusterPodStatus{UID: pod.UID, Gang: commit}
			o.berth = append(o.berth, stored)
		}
		missing, err := withTwoNodes(o).gangs[id{NS, "g", gangLabel}].missing(nil)
		Expect(t, err, nil)
		Expect(t, missing, want)
	}
}

func TestAPodWithoutAnOwnerReplacesOnlyOneThatFailed(t *testing.T) {
	for ending, want := range map[corev1.PodPhase]int{corev1.PodFailed: 0, corev1.PodSucceeded: 1} {
		o := observation{pods: edited(running("g", "1", 0, "a", "a", ""), func(pod *corev1.Pod) {
			pod.Annotations[sizeAnnotation] = "2"
		})}
		o.pods[0].Status.Phase, o.pods[1].Status.Phase = corev1.PodSucceeded, ending
		for _, pod := range o.pods[:2] {
			stored := APod(pod.Name, "")
			stored.Status.ClusterPod = &api.ClusterPodStatus{UID: pod.UID, Gang: "run"}
			o.berth = append(o.berth, stored)
		}
		missing, err := withTwoNodes(o).gangs[id{NS, "g", gangLabel}].missing(nil)
		Expect(t, err, nil)
		Expect(t, missing, want)
	}
}

func TestAPodThatWasBoundWithARunningOneCountsOnceItHasSucceeded(t *testing.T) {
	o := observation{pods: running("g", "1", 0, "a", "a")}
	o.pods[0].Status.Phase = corev1.PodSucceeded
	for _, pod := range o.pods {
		stored := APod(pod.Name, "")
		stored.Status.ClusterPod = &api.ClusterPodStatus{UID: pod.UID, Gang: "run"}
		o.berth = append(o.berth, stored)
	}
	missing, err := withTwoNodes(o).gangs[id{NS, "g", gangLabel}].missing(nil)
	Expect(t, err, nil)
	Expect(t, missing, 0)
}

func TestTheSizeOfAJobsGang(t *testing.T) {
	size := func(completions *int32, succeeded int, failed string) int {
		return jobSize(&batchv1.Job{
			Spec:   batchv1.JobSpec{Parallelism: new(int32(4)), Completions: completions},
			Status: batchv1.JobStatus{FailedIndexes: &failed},
		}, succeeded)
	}
	ten := new(int32(10))
	Expect(t, []int{size(ten, 0, ""), size(ten, 8, ""), size(ten, 3, "1,3-5"), size(nil, 0, ""), size(nil, 1, "")},
		[]int{4, 2, 3, 4, 0})
}
