package queue

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"

	"berth.dev/berth/gang-scheduler/internal/devices"
	"berth.dev/berth/gang-scheduler/internal/plugins"
	"berth.dev/berth/internal/client/podgroup"
)

const (
	placed        = "placed"
	unschedulable = corev1.PodReasonUnschedulable
	queued        = podgroup.ReasonQueued
	incomplete    = podgroup.ReasonIncomplete
)

// world is a queue with the real plugins, and a cluster in which an accepted commit binds at once.
type world struct {
	*Queue
	t       testing.TB
	caches  informers.SharedInformerFactory
	now     time.Time
	budgets []*policyv1.PodDisruptionBudget
	groups  map[string]*podgroup.Object
	// answer is berth's. Nil accepts everything.
	answer   func(*Commit) error
	preempts bool
	commits  []*Commit
	waits    map[string]Wait
}

func newWorld(t testing.TB, config string) *world {
	client := fake.NewSimpleClientset()
	w := &world{
		t: t, caches: informers.NewSharedInformerFactory(client, 0), now: time.Unix(1e9, 0), preempts: true,
		groups: map[string]*podgroup.Object{},
	}
	profiles, err := plugins.Config([]byte(config))
	w.must(err)
	manager, err := devices.NewManager(t.Context(), w.caches.Resource().V1(), w.caches.Resource().V1())
	w.must(err)
	p, err := plugins.New(t.Context(), profiles,
		plugins.Sources{Client: client, Informers: w.caches, Devices: manager, Events: &events.FakeRecorder{}})
	w.must(err)
	w.Queue = New(p, w)
	return w
}

// nodesOf makes the nodes a, b and so on, each with some resources such as "cpu=2,nvidia.com/gpu=4".
func nodesOf(t *testing.T, allocatable ...string) *world {
	w := newWorld(t, "")
	for i, each := range allocatable {
		w.node(string(rune('a'+i)), each)
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func expect[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func (*world) Job(string, string) *batchv1.Job { return nil }

func (w *world) Object(_ podgroup.Kind, _, name string) *podgroup.Object { return w.groups[name] }

func pairs(text string) map[string]string {
	m := map[string]string{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		key, value, _ := strings.Cut(pair, "=")
		m[key] = value
	}
	return m
}

// amounts takes a bare number for CPUs.
func amounts(text string) corev1.ResourceList {
	if !strings.Contains(text, "=") {
		text = "cpu=" + text
	}
	list := corev1.ResourceList{}
	for name, amount := range pairs(text) {
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func (w *world) node(name, allocatable string, labels ...string) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: pairs(strings.Join(labels, ","))},
		Status:     corev1.NodeStatus{Allocatable: amounts(allocatable)},
	}
	node.Labels[corev1.LabelHostname], node.Status.Allocatable[corev1.ResourcePods] = name, resource.MustParse("110")
	w.view.SetNode(name, node)
}

type gang []*corev1.Pod

// aGang has a pod on each of some nodes. Those without a node wait. They end by themselves, like a Job's.
func aGang(name, requests string, priority int32, nodes ...string) (g gang) {
	for i, node := range nodes {
		podName := fmt.Sprint(name, i)
		g = append(g, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "ns", Name: podName, UID: types.UID(podName), Labels: map[string]string{podgroup.GangLabel: name},
				Annotations: map[string]string{podgroup.SizeAnnotation: fmt.Sprint(len(nodes))},
			},
			Spec: corev1.PodSpec{
				SchedulerName: podgroup.SchedulerName, NodeName: node, Priority: &priority,
				RestartPolicy: corev1.RestartPolicyNever,
				Containers:    []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: amounts(requests)}}},
			},
		})
	}
	return g
}

// mixed is a waiting gang with a pod for each of some requests.
func mixed(name string, priority int32, requests ...string) gang {
	g := aGang(name, "0", priority, make([]string, len(requests))...)
	for i, pod := range g {
		pod.Spec.Containers[0].Resources.Requests = amounts(requests[i])
	}
	return g
}

func (g gang) with(edits ...func(*corev1.Pod)) gang {
	for _, pod := range g {
		for _, edit := range edits {
			edit(pod)
		}
	}
	return g
}

func lasting(pod *corev1.Pod)  { pod.Spec.RestartPolicy = corev1.RestartPolicyAlways }
func static(pod *corev1.Pod)   { pod.Annotations[corev1.MirrorPodAnnotationKey] = "x" }
func peaceful(pod *corev1.Pod) { pod.Spec.PreemptionPolicy = new(corev1.PreemptNever) }

func daemon(pod *corev1.Pod) {
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
}

func listening(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
}

func minimum(size int) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations[podgroup.SizeAnnotation] = fmt.Sprint(size) }
}

func within(key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations[podgroup.TopologyAnnotation] = key }
}

func selecting(labels string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = pairs(labels) }
}

func labelled(labels string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { maps.Copy(pod.Labels, pairs(labels)) }
}

func term(labels, key string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{LabelSelector: &metav1.LabelSelector{MatchLabels: pairs(labels)}, TopologyKey: key}}
}

func near(labels, key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{
			PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(labels, key)},
		}
	}
}

func avoiding(labels, key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(labels, key)},
		}
	}
}

// add makes each gang younger than the one before.
func (w *world) add(gangs ...gang) *world {
	for _, g := range gangs {
		w.now = w.now.Add(time.Millisecond)
		for _, pod := range g {
			pod.CreationTimestamp.Time = w.now
			w.view.SetPod(pod.UID, pod)
		}
	}
	return w
}

func (w *world) edit(uid types.UID, edit func(*corev1.Pod)) {
	pod := w.view.Pod(uid).DeepCopy()
	edit(pod)
	w.view.SetPod(uid, pod)
}

func (w *world) remove(uids ...types.UID) {
	for _, uid := range uids {
		w.view.SetPod(uid, nil)
	}
}

// pass gives the outcome for each gang that waited or was committed. A commit with victims names them.
func (w *world) pass() map[string]string {
	w.commits, w.waits = nil, map[string]Wait{}
	outcomes := map[string]string{}
	for _, standing := range w.Pass(w.t.Context(), Input{
		Now: w.now, MayPreempt: w.preempts, Budgets: w.budgets, Send: func(c *Commit) { w.commits = append(w.commits, c) },
	}) {
		outcomes[standing.Gang.Name], w.waits[standing.Gang.Name] = standing.Reason, standing.Wait
	}
	for _, c := range w.commits {
		var answer error
		if w.answer != nil {
			answer = w.answer(c)
		}
		if w.Finish(w.t.Context(), c, answer, w.now); answer != nil {
			outcomes[c.Gang.Name] = "refused"
			continue
		}
		outcomes[c.Gang.Name] = strings.Join(append([]string{placed}, w.deliver(c)...), " ")
	}
	return outcomes
}

func (w *world) deliver(c *Commit) (victims []string) {
	for _, at := range c.Plan {
		w.edit(at.Pod.Pod.UID, func(pod *corev1.Pod) { pod.Spec.NodeName = at.Node })
	}
	for _, victim := range c.Victims {
		w.edit(victim.UID, func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: w.now} })
		victims = append(victims, victim.Name)
	}
	slices.Sort(victims)
	return victims
}

// nodes has the node of each pod of a gang, in the order of their names.
func (w *world) nodes(name string) (nodes string) {
	for i := 0; w.view.Pod(types.UID(fmt.Sprint(name, i))) != nil; i++ {
		nodes += w.view.Pod(types.UID(fmt.Sprint(name, i))).Node
	}
	return nodes
}
