package cluster_test

import (
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (s *site) host(name string) *api.Host {
	s.t.Helper()
	return must(s.berth.Hosts().Get(s.ctx, name, metav1.GetOptions{}))(s.t)
}

func TestHostsFollowNodes(t *testing.T) {
	s := parallelSite(t)
	node, marker := s.addNode("n", "4"), s.addNode("marker", "4")
	s.awaitHeld(node, "0")
	created := s.host(node)
	expect(t, "the allocatable CPU", created.Spec.Allocatable.Cpu().String(), "4")

	s.patchNode(node,
		`{"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"2030-01-01T00:00:00Z"}]}}`, "status")
	s.patchNode(marker, `{"metadata":{"labels":{"seen":"yes"}}}`)
	eventually(t, "a later change", func() string { return s.host(marker).Labels["seen"] }, "yes")
	expect(t, "the version after a heartbeat", s.host(node).ResourceVersion, created.ResourceVersion)

	s.patchNode(node, `{"spec":{"unschedulable":true,"taints":[{"key":"gpu","effect":"NoExecute"}]}}`)
	eventually(t, "the spec", func() api.HostSpec { return s.host(node).Spec },
		api.HostSpec{
			Allocatable: cpus("4"), Unschedulable: true, Taints: []api.Taint{{Key: "gpu", Effect: api.TaintEffectNoExecute}},
		})

	uncordon := []byte(`{"spec":{"unschedulable":false}}`)
	expect(t, "an edit",
		outcome(s.berth.Hosts().Patch(s.ctx, node, types.MergePatchType, uncordon, metav1.PatchOptions{})), "Forbidden")
	expect(t, "a deletion", outcome(0, s.berth.Hosts().Delete(s.ctx, node, metav1.DeleteOptions{})), "Forbidden")
	harness.Must(t, s.core.Nodes().Delete(s.ctx, node, metav1.DeleteOptions{}))
	eventually(t, "the host", func() string {
		return outcome(s.berth.Hosts().Get(s.ctx, node, metav1.GetOptions{}))
	}, "NotFound")

	must(s.berth.Hosts().Create(s.ctx, &api.Host{ObjectMeta: metav1.ObjectMeta{Name: node}}, metav1.CreateOptions{}))(t)
	s.addPod("web", "0")
	expect(t, "a real pod on an ordinary host", outcome(s.tryBind("web", node)), "HostNotFound")
	s.addNode("n", "4")
	expect(t, "once the node is back", outcome(s.tryBind("web", node)), "ok")
}

func TestLaggingCachesRefuseNothingAndUndoNothing(t *testing.T) {
	s := newSite(t)
	cordoned := s.addNode("cordoned", "4", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	s.addPod("gated", "1", func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}} })
	stale := s.addPod("edited", "1")
	s.addPod("last", "1", func(p *corev1.Pod) { p.Spec.NodeName = cordoned })
	s.awaitHeld(cordoned, "1")
	s.awaitOutcome("gated", cordoned, "SchedulingGated")

	thawPods, thawNodes := s.proxy.freeze(t, "pods"), s.proxy.freeze(t, "nodes")
	reads, nodeReads := s.proxy.count(t, http.MethodGet, s.podPath("new")), s.proxy.count(t, http.MethodGet,
		"/api/v1/nodes/"+cordoned)
	node := s.addNode("new", "4")
	s.addPod("new", "1")
	s.patchPod("gated", `{"spec":{"schedulingGates":null}}`)
	s.patchPod("edited", `{"metadata":{"labels":{"edited":"yes"}}}`)
	s.patchNode(cordoned, `{"spec":{"unschedulable":false}}`)

	s.bind("new", node)
	reads.awaitFired(t, 1)
	s.awaitDelivered("new", node)
	s.bind("gated", node)
	atVersion := func(b *api.Binding) { b.Preconditions = &metav1.Preconditions{ResourceVersion: &stale.ResourceVersion} }
	expect(t, "an old resourceVersion", outcome(s.tryBind("edited", node, atVersion)), "PreconditionFailed")
	s.bind("edited", cordoned)
	// One read was for the binding, and each replica makes one on finding the Host ahead of its cache.
	nodeReads.awaitFired(t, 3)
	s.awaitDelivered("edited", cordoned)
	expect(t, "the host's generation", s.host(cordoned).Generation, 2)
	expect(t, "the new host's generation", s.host(node).Generation, 1)
	expect(t, "the record of a pod that no cache has", s.state("new"), delivered)

	thawPods()
	thawNodes()
	s.awaitFree(node, 2)
}

func TestRecordFollowsItsPod(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "2")
	s.addPod("web", "1")
	s.bind("web", node)
	s.awaitDelivered("web", node)
	finish := []byte(`{"status":{"phase":"Succeeded"}}`)
	expect(t, "an edit",
		outcome(s.berth.Pods(s.ns).Patch(s.ctx, "web", types.MergePatchType, finish, metav1.PatchOptions{}, "status")),
		"Forbidden")

	harness.Must(t, s.berth.Pods(s.ns).Delete(s.ctx, "web", metav1.DeleteOptions{}))
	s.patchPod("web", `{"status":{"phase":"Running"}}`, "status")
	s.awaitState("web", "Delivered Running Synced")
	s.awaitFree(node, 1)
	s.patchPod("web", string(finish), "status")
	s.awaitState("web", "Delivered Succeeded Synced")
	s.awaitFree(node, 2)
	s.deletePod("web")
	s.awaitState("web", noRecord)
}

func TestPodsBoundAroundBerthCount(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "4", func(n *corev1.Node) { n.Labels["zone"] = "a" })
	listening := func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
	}
	s.addPod("around", "1", listening, func(p *corev1.Pod) {
		p.Spec.InitContainers = []corev1.Container{
			{Name: "init", Image: "pause", Resources: corev1.ResourceRequirements{Requests: cpus("2")}},
		}
	})
	s.bindAround("around", node)
	s.awaitFree(node, 2)
	expect(t, "binding it where it is", s.bind("around", node).Result, api.ResultAlreadyBound)

	s.addPod("web", "3", listening, func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"zone": "b"} })
	expect(t, "the causes", outcome(s.tryBind("web", node)), "HostSelectorMismatch InsufficientResource HostPortConflict")

	resize := []byte(`{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"3"}}}]}}`)
	must(s.core.Pods(s.ns).Patch(s.ctx, "around", types.StrategicMergePatchType, resize, metav1.PatchOptions{}, "resize"))(
		t)
	s.awaitFree(node, 1)
	own := &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "own"}, Spec: api.PodSpec{Host: node, Requests: cpus("2")}}
	expect(t, "an ordinary pod", must(s.berth.Pods(s.ns).Create(s.ctx, own, metav1.CreateOptions{}))(t).Status.Reason,
		"InsufficientResource")
	s.deletePod("around")
	s.awaitFree(node, 4)
}

func TestRealPodsAreCountedAsKubernetesDoes(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "20")
	s.apply(`---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: SITE},
  handler: vm, overhead: {podFixed: {cpu: "1"}}}`)
	needing := func(cpu string) corev1.ResourceRequirements { return corev1.ResourceRequirements{Requests: cpus(cpu)} }
	s.addPod("layered", "1", func(p *corev1.Pod) {
		p.Spec.RuntimeClassName = &s.ns
		p.Spec.InitContainers = []corev1.Container{
			{Name: "sidecar", Image: "pause", Resources: needing("2"), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
			{Name: "init", Image: "pause", Resources: needing("4")},
		}
	})
	s.addPod("whole", "1", func(p *corev1.Pod) { p.Spec.Resources = new(needing("5")) })
	for name, want := range map[string]string{"layered": "7", "whole": "5"} {
		s.bind(name, node)
		s.awaitDelivered(name, node)
		expect(t, "the CPU of "+name, s.record(name).Spec.Requests.Cpu().String(), want)
	}
	s.awaitFree(node, 8)

	elsewhere := corev1.NodeSelectorRequirement{
		Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node},
	}
	s.addPod("averse", "1", func(p *corev1.Pod) {
		required := &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{elsewhere}}},
		}
		p.Spec.Affinity = &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
		}
	})
	expect(t, "required node affinity", outcome(s.tryBind("averse", node)), "HostSelectorMismatch")
}

func TestAUIDPicksBetweenPodsOfOneName(t *testing.T) {
	s := parallelSite(t)
	node, pod := s.addNode("n", "4"), s.addPod("web", "1")
	must(s.berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, metav1.CreateOptions{}))(t)
	s.awaitOutcome("web", node, "AmbiguousPod")
	s.bind("web", node, func(b *api.Binding) { b.Preconditions = &metav1.Preconditions{UID: &pod.UID} })
	s.awaitState("web-"+string(pod.UID), delivered)
	expect(t, "the real pod's node", s.pod("web").Spec.NodeName, node)
	expect(t, "the ordinary pod's host", s.record("web").Spec.Host, "")
	expect(t, "a pod that is nowhere", outcome(s.tryBind("nobody", node)), "NotFound")
}

func TestNamespaceDeletion(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "4")
	s.addPod("web", "1", func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	s.bind("web", node)
	s.awaitDelivered("web", node)
	s.apply(`
{apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: SITE}, spec: {namespaces: [SITE], reclaimPolicy: Reuse}}
---
{apiVersion: berth.dev/v1alpha1, kind: Member, metadata: {name: SITE}, spec: {pool: SITE}}
---
{apiVersion: berth.dev/v1alpha1, kind: Claim, metadata: {name: data}, spec: {pool: SITE}}
---
{apiVersion: berth.dev/v1alpha1, kind: Pod, metadata: {name: own},
  spec: {host: SITE-n, claims: [data], requests: {cpu: "1"}}}
`)
	s.awaitHeld(node, "2")

	harness.Must(t, s.core.Namespaces().Delete(s.ctx, s.ns, metav1.DeleteOptions{}))
	eventually(t, "the pod to be terminating", func() bool { return s.pod("web").DeletionTimestamp != nil }, true)
	expect(t, "the record of a terminating pod", s.state("web"), delivered)
	s.deletePod("web") // As a kubelet would.
	eventually(t, "the namespace", func() string {
		return outcome(s.core.Namespaces().Get(s.ctx, s.ns, metav1.GetOptions{}))
	}, "NotFound")
	expect(t, "the record", s.state("web"), noRecord)
	expect(t, "the member's holder", must(s.berth.Members().Get(s.ctx, s.ns, metav1.GetOptions{}))(t).Status.ClaimRef, nil)
	s.awaitHeld(node, "0")
}

func TestGarbageCollection(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "4")
	owner := must(s.core.ConfigMaps(s.ns).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}},
		metav1.CreateOptions{}))(t)
	owned := metav1.ObjectMeta{
		Name:            "owned",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}},
	}
	must(s.berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: owned}, metav1.CreateOptions{}))(t)
	harness.Must(t, s.core.ConfigMaps(s.ns).Delete(s.ctx, owner.Name, metav1.DeleteOptions{}))
	eventually(t, "the owned pod", func() string {
		return outcome(s.berth.Pods(s.ns).Get(s.ctx, "owned", metav1.GetOptions{}))
	}, "NotFound")

	s.addPod("web", "1")
	s.bind("web", node)
	s.awaitDelivered("web", node)
	harness.Must(t,
		s.berth.Pods(s.ns).Delete(s.ctx, "web",
			metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	eventually(t, "the record's finalizers", func() string {
		return fmt.Sprint(s.record("web").Finalizers)
	}, "["+api.Finalizer+"]")
	s.deletePod("web")
	s.awaitState("web", noRecord)
}

func TestARecordThatComesBackFromABackupTakesNoRoom(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "2")
	s.bind(s.addPod("web", "1").Name, node)
	s.awaitDelivered("web", node)
	saved := s.record("web")
	s.deletePod("web")
	s.awaitState("web", noRecord)
	for name, strip := range map[string]func(*api.Pod){
		"whole":         func(*api.Pod) {},
		"only its spec": func(p *api.Pod) { p.Status, p.Finalizers = api.PodStatus{}, nil },
		"of format 2":   func(p *api.Pod) { p.Status, p.Spec.Record = api.PodStatus{}, false },
	} {
		restored := saved.DeepCopy()
		restored.ResourceVersion = ""
		strip(restored)
		_, err := s.berth.Pods(s.ns).Create(s.ctx, restored, metav1.CreateOptions{})
		contains(t, name+": "+fmt.Sprint(err), "spec.record: Forbidden")
	}
	s.awaitFree(node, 2)
}
