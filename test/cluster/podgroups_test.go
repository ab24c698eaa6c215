package cluster_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// podGroupGates turn on kube-scheduler's own gangs, which are off by default.
const podGroupGates = "--feature-gates=GenericWorkload=true,DRAWorkloadResourceClaims=true"

func TestKubeSchedulersOwnGangsUnderTheGuard(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{
		Flags: []string{podGroupGates, "--runtime-config=scheduling.k8s.io/v1beta1=true"},
	})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	p := &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}}
	p.InstallGuard(t, "enforce")
	const refused = `berth_guard_decisions_total{mode="enforce",result="Refused"}`

	t.Run("one scheduler is never refused", func(t *testing.T) {
		s := newSiteOn(t, p)
		s.addSchedulableNodes(4, "3")
		s.apply(`---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: SITE}, spec: {driver: d.example.com,
  allNodes: true, pool: {name: p, generation: 1, resourceSliceCount: 1}, devices: [{name: fabric}]}}`)
		s.addDeviceClaims("fabric")
		s.addKubernetesGang("spread", 8, "", labelled(s.ns), spreadOver(s.ns, corev1.LabelHostname))
		s.addKubernetesGang("sharing", 4, "{name: d, resourceClaimName: fabric}", func(p *corev1.Pod) {
			p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "d", ResourceClaimName: new("fabric")}}
		})
		s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns, Flags: []string{podGroupGates}})
		eventually(t, "the pods on each node", s.podsByNode, s.evenly(4, 3))
		expect(t, "whom the claim is reserved for", s.Admin.Kubectl(t, "get", "resourceclaim/fabric", "-n", s.ns,
			"-o=jsonpath={.status.reservedFor[*].resource}"), "podgroups")
		expect(t, "refusals", replica.Metrics(t)[refused], 0)
	})

	// The guard judges pod by pod, so a gang that loses a race is placed in part until there is room for the rest.
	t.Run("a gang that is refused in part is completed", func(t *testing.T) {
		s := newSiteOn(t, p)
		s.addSchedulableNodes(2, "2")
		s.addOwnPod("hidden", s.global("n0"), "1")
		s.addKubernetesGang("gang", 4, "")
		before := replica.Metrics(t)[refused]
		s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns, Flags: []string{podGroupGates}})
		eventually(t, "a refusal", func() bool { return replica.Metrics(t)[refused] > before }, true)
		eventually(t, "the pods on each node", s.podsByNode, map[string]int{"": 1, s.global("n0"): 1, s.global("n1"): 2})
		harness.Must(t, s.berth.Pods(s.ns).Delete(s.ctx, "hidden", metav1.DeleteOptions{}))
		eventually(t, "the pods on each node", s.podsByNode, s.evenly(2, 2))
	})
}

func (s *site) addSchedulableNodes(count int, cpu string) {
	for i := range count {
		s.addNode(fmt.Sprint("n", i), cpu, s.schedulable)
	}
}

func (s *site) evenly(nodes, pods int) map[string]int {
	want := map[string]int{}
	for i := range nodes {
		want[s.global(fmt.Sprint("n", i))] = pods
	}
	return want
}

func (s *site) addKubernetesGang(name string, size int, claims string, edits ...func(*corev1.Pod)) {
	s.apply(fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: %s}, "+
		"spec: {schedulingPolicy: {gang: {minCount: %d}}, resourceClaims: [%s]}}", name, size, claims))
	for i := range size {
		s.addPod(fmt.Sprint(name, i), "1", append(edits, s.scheduled, func(p *corev1.Pod) {
			p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &name}
		})...)
	}
}

func (s *site) podsByNode() map[string]int {
	counts := map[string]int{}
	for _, pod := range must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{}))(s.t).Items {
		counts[pod.Spec.NodeName]++
	}
	return counts
}
