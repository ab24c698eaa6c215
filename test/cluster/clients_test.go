package cluster_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/test/internal/harness"
)

func withGPUTaint(n *corev1.Node) {
	n.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
}

func TestThePluginExplainsAndBindsRealPods(t *testing.T) {
	s := parallelSite(t)
	harness.Build(t, "./cmd/kubectl-berth")
	ours := func(n *corev1.Node) { n.Labels["site"] = s.ns }
	large := s.addNode("large", "8", ours)
	for _, node := range []string{large, s.addNode("small", "1", ours), s.addNode("unfit", "8", ours, withGPUTaint)} {
		s.awaitHeld(node, "0")
	}
	s.addPod("web", "2")
	answer := s.kubectl(s.Admin, "", "berth", "why", "web", "--selector=site="+s.ns)
	for _, want := range []string{
		"1 of 3 hosts would take pod \"web\"\n  " + large + "\n", "InsufficientResource: 1 host", "UntoleratedTaint: 1 host",
	} {
		contains(t, answer, want)
	}
	expect(t, "the record after why", s.state("web"), noRecord)
	contains(t, s.Admin.Kubectl(t, "berth", "__complete", "bind", "--namespace="+s.ns, ""), "web\n")
	s.Admin.Kubectl(t, "berth", "bind", "pod/web", "node/"+large, "--annotation=task=17", "--namespace="+s.ns)
	s.awaitDelivered("web", large)
	expect(t, "the annotation", s.pod("web").Annotations["task"], "17")
	s.addPod("own", "1", func(p *corev1.Pod) { p.Spec.NodeName = large })
	s.awaitOutput(s.Admin, "", "/web   Delivered   cpu=2\n"+large+"   "+s.ns+"/own   OnNode      cpu=1\n",
		"berth", "top", "hosts", large)
	s.patchPod(s.addPod("hopeful", "3").Name, `{"status":{"nominatedNodeName":"`+large+`"}}`, "status")
	s.patchPod("web", `{"spec":{"containers":[{"name":"`+s.pod("web").Spec.Containers[0].Name+
		`","image":"`+s.pod("web").Spec.Containers[0].Image+`","resources":{"requests":{"cpu":"1"}}}]}}`, "resize")
	holders := s.kubectl(s.Admin, "", "berth", "top", "hosts", large)
	contains(t, holders, "/hopeful   Nominated   cpu=3\n")
	contains(t, holders, "/web       Delivered   cpu=1\n")
	s.deletePod("hopeful")

	twin := s.addPod("twin", "2")
	s.apply(object("Pod", "metadata: {name: twin}"))
	s.awaitOutput(s.Admin, "", "pick one with --uid", "berth", "why", "twin", "--selector=site="+s.ns)
	contains(t, s.kubectl(s.Admin, "", "berth", "why", "twin", "--selector=site="+s.ns, "--uid", string(twin.UID)),
		"1 of 3 hosts")
}

func TestTheHelperSendsACoreBinding(t *testing.T) {
	s := parallelSite(t)
	node, unfit, pod := s.addNode("n", "8"), s.addNode("unfit", "8", withGPUTaint), s.addPod("db", "2")
	client := scheduling.New(clientset.NewForConfigOrDie(s.Admin.Config))
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		Target:     corev1.ObjectReference{Kind: "Node", Name: unfit},
	}
	_, err := client.Bind(s.ctx, scheduling.FromCore(binding), metav1.CreateOptions{})
	if refusal, ok := errors.AsType[*scheduling.Refusal](err); !ok || !refusal.Has(api.CauseUntoleratedTaint) ||
		refusal.PodFailed {
		t.Fatalf("got %v, want a refusal that spares the pod", err)
	}
	binding.Target.Name = node
	must(client.Bind(s.ctx, scheduling.FromCore(binding), metav1.CreateOptions{}))(t)
	s.awaitDelivered("db", node)
}

func TestATenantsRoleSufficesForThePluginsClaim(t *testing.T) {
	s := parallelSite(t)
	harness.Build(t, "./cmd/kubectl-berth")
	s.Admin.Kubectl(t, "create", "rolebinding", "job", "--clusterrole=berth:tenant", "--user=job", "--namespace="+s.ns)
	s.apply(object("Pool", "metadata: {name: SITE}, spec: {namespaces: [SITE]}"))
	tenant := s.User(t, "job")
	s.awaitOutput(tenant, "", "yes", "auth", "can-i", "create", "claims.berth.dev")

	job := tenant.StartKubectl(t, "berth", "claim", s.ns, "--namespace="+s.ns, "--wait", "--", "printenv",
		"BERTH_DETAIL_URL")
	s.awaitOutput(tenant, "", "Pending", "get", "bclaim")
	s.apply(object("Member", "metadata: {name: SITE}, spec: {pool: SITE, details: {url: 'https://m1.example.com'}}"))
	expect(t, "the exit code", job.Wait(t), 0)
	contains(t, job.Log(), "\nhttps://m1.example.com\n")
	s.awaitOutput(s.Admin, "", "Dirty", "get", "bmember", s.ns)
}
