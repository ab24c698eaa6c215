package cluster_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func spreadOver(app, key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: termFor(app, "")[0].LabelSelector,
		}}
	}
}

// nominate waits until the replicas that the site talks to have seen the nomination.
func (s *site) nominate(pod, node string) {
	s.t.Helper()
	s.patchPod(pod, `{"status":{"nominatedNodeName":"`+node+`"}}`, "status")
	s.awaitPodsSeen()
}

// awaitPodsSeen waits until every replica has heard of all that has happened to pods. They hear of it in order.
func (s *site) awaitPodsSeen() {
	s.t.Helper()
	name := fmt.Sprint("marker-", sites.Add(1))
	node, probe := s.addNode(name, "1"), s.addPod(name+"-probe", "1").Name
	// The guard lets a mirror pod by, so it counts only where it is seen.
	s.addPod(name, "1", func(p *corev1.Pod) {
		p.Spec.NodeName, p.Annotations = node, map[string]string{corev1.MirrorPodAnnotationKey: "x"}
	})
	for _, replica := range s.replicas {
		eventually(s.t, "a replica to see "+name, func() string {
			return outcome(s.as(replica.User).Bindings(s.ns).Create(s.ctx, aBinding(probe, node), dryRun))
		}, "InsufficientResource")
	}
}

// Since Kubernetes 1.35, kube-scheduler nominates each pod that has to wait for its volumes or devices.
func TestNominationsBeforeABindingRefuseNothing(t *testing.T) {
	for name, order := range map[string][]int{"in turn": {0, 1, 2, 3}, "one node first": {0, 2, 1, 3}} {
		t.Run(name, func(t *testing.T) {
			s := parallelGuardedSite(t)
			nodes := []string{s.addNode("a", "2", s.schedulable), s.addNode("b", "2", s.schedulable)}
			for i := range order {
				s.addPod(fmt.Sprint("p", i), "1", s.scheduled, labelled(s.ns), spreadOver(s.ns, corev1.LabelHostname))
				s.nominate(fmt.Sprint("p", i), nodes[i%2])
			}
			for _, i := range order {
				expect(t, fmt.Sprint("pod ", i), s.coreBind(fmt.Sprint("p", i), nodes[i%2]), "ok")
			}
		})
	}
}

func TestWhoYieldsToANominee(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "1")
	s.addPod("low", "1")
	s.addPod("plain", "1", s.addPriority(5))
	s.addPod("one", "1", s.addPriority(6))
	s.addPod("other", "1", func(p *corev1.Pod) { p.Spec.PriorityClassName = s.pod("one").Spec.PriorityClassName })
	for _, pod := range []string{"low", "one", "other"} {
		s.nominate(pod, node)
	}
	expect(t, "a pod that is not nominated", s.coreBind("plain", node), "InsufficientResource")
	expect(t, "a nominee of lower priority", s.coreBind("low", node), "InsufficientResource")
	expect(t, "the first of two equals", s.coreBind("one", node), "ok")
	expect(t, "the second", s.coreBind("other", node), "InsufficientResource")
}
