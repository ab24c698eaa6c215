package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func TestExtenderFilter(t *testing.T) {
	s := parallelSite(t)
	roomy, tainted := s.addNode("roomy", "4"), s.addNode("tainted", "4", withGPUTaint)
	small, busy, taken := s.addNode("small", "1"), s.addNode("busy", "4"), s.addNode("taken", "4")
	s.bindAround(s.addPod("visible", "3").Name, busy)
	s.addOwnPod("invisible", taken, "3")
	pod := s.addPod("web", "2")
	eventually(t, "the nodes that pass, that an eviction could cure, and the rest",
		func() extenderv1.ExtenderFilterResult {
			return s.extenderFilter(s.Admin, pod, roomy, small, busy, taken, tainted)
		}, extenderv1.ExtenderFilterResult{
			NodeNames: &[]string{roomy}, FailedNodes: extenderv1.FailedNodesMap{busy: "Insufficient cpu"},
			FailedAndUnresolvableNodes: extenderv1.FailedNodesMap{
				small: "Insufficient cpu", taken: "Insufficient cpu", tainted: "UntoleratedTaint",
			},
		})

	contains(t, s.extenderBind(s.Admin, pod, tainted), "UntoleratedTaint")
	expect(t, "the phase", s.pod("web").Status.Phase, corev1.PodPending)
	expect(t, "a filter without a pod", outcome(extend[struct{}](s, s.Admin, "filter", struct{}{})), "BadRequest")
	expect(t, "a bind without a pod", outcome(extend[struct{}](s, s.Admin, "bind", struct{}{})), "BadRequest")
	bulky := extenderv1.ExtenderBindingArgs{PodName: strings.Repeat("x", 100<<10)}
	expect(t, "a bind that is too large", outcome(extend[struct{}](s, s.Admin, "bind", bulky)), "RequestEntityTooLarge")

	own := must(s.berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "own"}},
		metav1.CreateOptions{}))(t)
	contains(t, s.extenderBind(s.Admin, own, roomy), "PodNotFound")
}

func TestTheExtenderOffersANodeThatItsWatchHasNotSeenOpen(t *testing.T) {
	s := newSite(t)
	cordon := func(n *corev1.Node) { n.Spec.Unschedulable = true }
	empty, tainted, full := s.addNode("empty", "4", cordon), s.addNode("tainted", "4", withGPUTaint),
		s.addNode("full", "4", cordon)
	victim, pod := s.addPod("victim", "4"), s.addPod("web", "1")
	s.bindAround(victim.Name, full)
	s.awaitHeld(full, "4")
	s.proxy.freeze(t, "nodes")
	for _, node := range []string{empty, tainted, full} {
		s.patchNode(node, `{"spec":{"unschedulable":false,"taints":null}}`)
	}
	for _, node := range []string{empty, tainted} {
		expect(t, "the nodes that pass", *s.extenderFilter(s.Admin, pod, node).NodeNames, []string{node})
	}
	proposed := map[string]*extenderv1.MetaVictims{full: {Pods: []*extenderv1.MetaPod{{UID: string(victim.UID)}}}}
	kept := must(extend[extenderv1.ExtenderPreemptionResult](s, s.Admin, "preempt",
		extenderv1.ExtenderPreemptionArgs{Pod: pod, NodeNameToMetaVictims: proposed}))(t)
	expect(t, "the evictions that are kept", kept.NodeNameToMetaVictims, proposed)
}

func TestExtenderBindSucceedsOnlyOnceDelivered(t *testing.T) {
	s := parallelSite(t)
	node, spare, pod, denied := s.addNode("n", "4"), s.addNode("spare", "4"), s.addPod("web", "1"), s.addPod("denied", "1")
	outage := s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusServiceUnavailable)
	replied := make(chan error, 1)
	var result extenderv1.ExtenderBindingResult
	go func() {
		var err error
		result, err = extend[extenderv1.ExtenderBindingResult](s, s.Admin, "bind",
			extenderv1.ExtenderBindingArgs{PodNamespace: s.ns, PodName: "web", PodUID: pod.UID, Node: node})
		replied <- err
	}()
	outage.awaitFired(t, 3)
	// A scheduler that has given up waiting must be led back to the node that the pod holds.
	expect(t, "the nodes that pass", *s.extenderFilter(s.Admin, pod, spare, node).NodeNames, []string{node})
	expect(t, "replies before the delivery", len(replied), 0)
	outage.end()
	expect(t, "the reply", outcome(0, <-replied)+result.Error, "ok")
	expect(t, "the node", s.pod("web").Spec.NodeName, node)
	expect(t, "a repeat", s.extenderBind(s.Admin, pod, node), "")

	s.denyBindings()
	contains(t, s.extenderBind(s.Admin, denied, node), denial)
}

func (s *site) addOwnPod(name, node, cpu string) {
	s.t.Helper()
	s.awaitHeld(node, "0")
	pod := &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: api.PodSpec{Host: node, Requests: cpus(cpu)}}
	expect(s.t, "berth's own pod", must(s.berth.Pods(s.ns).Create(s.ctx, pod, metav1.CreateOptions{}))(s.t).Status.Phase,
		api.PodBound)
}

// addPriority makes a PriorityClass, and returns the edit that puts a pod in it.
func (s *site) addPriority(value int) func(*corev1.Pod) {
	s.t.Helper()
	name := s.global(fmt.Sprint(value))
	s.Admin.Kubectl(s.t, "create", "priorityclass", name, fmt.Sprint("--value=", value))
	probe := aCorePod("probe", "0", func(p *corev1.Pod) { p.Spec.PriorityClassName = name })
	eventually(s.t, "admission to know the class", func() string {
		return outcome(s.core.Pods(s.ns).Create(s.ctx, probe, dryRun))
	}, "ok")
	return func(p *corev1.Pod) { p.Spec.PriorityClassName = name }
}

func (s *site) scheduledCondition(pod string) string {
	for _, c := range s.pod(pod).Status.Conditions {
		if c.Type == corev1.PodScheduled {
			return c.Message
		}
	}
	return ""
}

func (s *site) terminating() (names []string) {
	for _, pod := range must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{}))(s.t).Items {
		if pod.DeletionTimestamp != nil {
			names = append(names, pod.Name)
		}
	}
	return names
}

func TestKubeSchedulerEvictsOnlyWhereBerthWouldAccept(t *testing.T) {
	for _, wholeNodes := range []bool{false, true} {
		t.Run(fmt.Sprint("whole nodes: ", wholeNodes), func(t *testing.T) {
			s := parallelSite(t)
			fill := func(node, prefix string) {
				for i := range 4 {
					s.bindAround(s.addPod(fmt.Sprint(prefix, i), "1").Name, node)
				}
			}
			futile := s.addNode("futile", "4", s.schedulable)
			s.addOwnPod("own", futile, "3")
			fill(futile, "spared")
			s.awaitHeld(futile, "7")
			s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns, Berth: s.URL, WholeNodes: wholeNodes})
			s.addPod("urgent", "2", s.addPriority(100), s.scheduled)
			eventually(t, "an attempt", func() bool { return s.scheduledCondition("urgent") != "" }, true)
			expect(t, "the nominated node", s.pod("urgent").Status.NominatedNodeName, "")

			useful := s.addNode("useful", "4", s.schedulable, func(n *corev1.Node) { n.Spec.Unschedulable = true })
			fill(useful, "victim")
			s.awaitHeld(useful, "4")
			s.patchNode(useful, `{"spec":{"unschedulable":false}}`)
			eventually(t, "evictions", func() int { return len(s.terminating()) }, 2)
			for _, name := range s.terminating() {
				contains(t, name, "victim")
				s.deletePod(name)
			}
			s.awaitDelivered("urgent", useful)
		})
	}
}

func TestAResourceThatNoNodeAdvertisesIsNotCounted(t *testing.T) {
	s := parallelSite(t)
	license := corev1.ResourceName("example.com/" + s.ns)
	node := s.addNode("plain", "1")
	s.addPod("web", "1", func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{license: resource.MustParse("1")}
	})
	s.awaitOutcome("web", node, "ok")
	s.addNode("licensed", "1", func(n *corev1.Node) { n.Status.Allocatable[license] = resource.MustParse("1") })
	s.awaitOutcome("web", node, "InsufficientResource")
}
