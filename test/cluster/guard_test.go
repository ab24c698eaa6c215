package cluster_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// guardedSite is on a plane of its own, with three replicas and the guard enforcing.
func guardedSite(t *testing.T) *site { return newSiteOn(t, guardedPlane()) }

func parallelGuardedSite(t *testing.T) *site {
	t.Parallel()
	return guardedSite(t)
}

// coreBind binds as any scheduler does.
func (s *site) coreBind(pod, node string, options ...metav1.CreateOptions) string {
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod, UID: s.pod(pod).UID}, Target: corev1.ObjectReference{Name: node},
	}
	return outcome(0, s.core.Pods(s.ns).Bind(s.ctx, binding, append(options, metav1.CreateOptions{})[0]))
}

func (s *site) createOn(name, cpu, node string, edits ...func(*corev1.Pod)) string {
	pod := aCorePod(name, cpu, edits...)
	pod.Spec.NodeName = node
	return outcome(s.core.Pods(s.ns).Create(s.ctx, pod, metav1.CreateOptions{}))
}

// guardMetrics adds up the replicas'.
func (s *site) guardMetrics() harness.Metrics {
	all := harness.Metrics{}
	for _, replica := range s.replicas {
		for series, value := range replica.Metrics(s.t) {
			all[series] += value
		}
	}
	return all
}

// stored names what berth's etcd has of one resource in the site's namespace.
func (s *site) stored(resource string) (keys []string) {
	prefix := "/berth/objects/" + resource + "/" + s.ns + "/"
	found := must(s.store.Client(s.t).Get(s.ctx, prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly()))(s.t)
	for _, kv := range found.Kvs {
		keys = append(keys, strings.TrimPrefix(string(kv.Key), prefix))
	}
	return keys
}

// awaitLanded waits until a guarded pod is on its node, and berth stores nothing for it.
func (s *site) awaitLanded(pod, node string) {
	s.t.Helper()
	eventually(s.t, "the node of "+pod, func() string { return s.pod(pod).Spec.NodeName }, node)
	expect(s.t, "the record of "+pod, s.state(pod), noRecord)
	landed := s.pod(pod)
	eventually(s.t, "the reservation of "+pod, func() bool {
		return slices.Contains(s.stored("reservations"), string(landed.UID)+"."+node)
	}, false)
}

func TestTheGuardChecksCoreBindings(t *testing.T) {
	s := parallelGuardedSite(t)
	node, tainted := s.addNode("n", "2"), s.addNode("tainted", "1", withGPUTaint)
	s.addPod("first", "2")
	s.addPod("second", "2")
	expect(t, "a dry run", s.coreBind("first", node, dryRun)+" "+s.state("first"), "ok "+noRecord)
	expect(t, "the first", s.coreBind("first", node), "ok")
	expect(t, "the second", s.coreBind("second", node), "InsufficientResource")
	expect(t, "every cause", s.coreBind("second", tainted), "UntoleratedTaint InsufficientResource")
	expect(t, "another node for the first", s.coreBind("first", tainted), "HostMismatch")
	expect(t, "the phase", s.pod("second").Status.Phase, corev1.PodPending)
	s.awaitLanded("first", node)
	s.awaitEvent("second", "BindingRefused")

	binding := fmt.Sprintf("{apiVersion: v1, kind: Binding, metadata: {name: second}, target: {name: %s}}", node)
	contains(t, s.Admin.TryKubectl(t, binding, "create", "--validate=false", "-n", s.ns, "-f", "-").Stderr,
		"InsufficientResource")
	s.deletePod("first")
	s.apply(binding)
	s.awaitLanded("second", node)
	s.guardMetrics().MustCoverAlerts(t, "berth-guard")
}

func TestTheGuardChecksPodsThatNameTheirNode(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "3", withGPUTaint, func(n *corev1.Node) { n.Spec.Unschedulable = true })
	s.apply(`
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: pinned}
spec:
  replicas: 20
  selector: {matchLabels: {app: pinned}}
  template:
    metadata: {labels: {app: pinned}}
    spec: {nodeName: SITE-n, containers: [{name: c, image: i, resources: {requests: {cpu: "1"}}}]}`)
	eventually(t, "the controller to be refused", func() bool {
		return strings.Contains(s.Admin.Kubectl(t, "get", "rs", "pinned", "-n", s.ns, "-o=jsonpath={.status.conditions}"),
			"InsufficientResource")
	}, true)
	eventually(t, "the pods", func() int {
		return len(must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{}))(t).Items)
	}, 3)
	expect(t, "a selector",
		s.createOn("choosy", "0", node, func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"a": "b"} }),
		"HostSelectorMismatch")
	expect(t, "a node that is yet to join", s.createOn("early", "9", s.global("later")), "ok")
	expect(t, "a critical pod",
		s.createOn("critical", "9", node, func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-node-critical" }), "ok")
	expect(t, "a mirror pod",
		s.createOn("mirror", "9", node, func(p *corev1.Pod) {
			p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"}
		}), "ok")
}

func TestPodsThatCannotBeCreatedKeepLittleRoom(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "10")
	s.addPod("taken", "0")
	expect(t, "a name that is taken", s.createOn("taken", "4", node), "AlreadyExists")
	expect(t, "its reservations", s.stored("reservations"), nil)
	s.apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {requests.cpu: "0"}}}`)
	s.Admin.Kubectl(t, "patch", "quota", "small", "-n", s.ns, "--subresource=status", "--patch",
		`{"status":{"hard":{"requests.cpu":"0"},"used":{"requests.cpu":"0"}}}`)
	eventually(t, "the quota", func() string {
		return outcome(s.core.Pods(s.ns).Create(s.ctx, aCorePod("probe", "1"), dryRun))
	}, "Forbidden")
	var answers [10]string
	each(t, len(answers), len(answers), func(i int) error {
		pod := aCorePod(fmt.Sprint("greedy", i), "1", func(p *corev1.Pod) { p.Spec.NodeName = node })
		answers[i] = outcome(0, s.core.RESTClient().Post().AbsPath(s.podPath("")).MaxRetries(0).Body(pod).Do(s.ctx).Error())
		return nil
	})
	slices.Sort(answers[:])
	expect(t, "the answers", answers[:],
		append(slices.Repeat([]string{"Forbidden"}, 3), slices.Repeat([]string{"TooManyRequests"}, 7)...))
	expect(t, "another writer's pod", guardedSite(t).createOn("modest", "7", node), "ok")
}

// denyAfterTheGuard adds a webhook that fails the site's bindings and placed pods whatever the guard says.
func (s *site) denyAfterTheGuard() (lift func()) {
	s.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: SITE}
webhooks:
- name: broken.example.com
  clientConfig: {url: "https://127.0.0.1:%d"}
  sideEffects: None
  admissionReviewVersions: [v1]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: SITE}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/binding]}]`,
		harness.FreePort(s.t)))
	probe := func() string { return outcome(s.core.Pods(s.ns).Create(s.ctx, aCorePod("probe", "0"), dryRun)) }
	eventually(s.t, "the webhook", probe, "InternalError")
	return func() {
		s.Admin.Kubectl(s.t, "delete", "validatingwebhookconfiguration", s.ns)
		eventually(s.t, "the webhook", probe, "ok")
	}
}

func TestAWriteThatFailsAfterTheGuardGivesItsRoomBack(t *testing.T) {
	s := parallelGuardedSite(t)
	bound, created, retried := s.addNode("bound", "1"), s.addNode("created", "1"), s.addNode("retried", "1")
	for _, name := range []string{"lost", "retrying", "rival"} {
		s.addPod(name, "1")
	}
	lift := s.denyAfterTheGuard()
	expect(t, "the writes",
		[]string{s.coreBind("lost", bound), s.createOn("unborn", "1", created), s.coreBind("retrying", retried)},
		slices.Repeat([]string{"InternalError"}, 3))
	lift()
	expect(t, "the reservations and the records", []int{len(s.stored("reservations")), len(s.stored("pods"))}, []int{3, 0})
	contains(t, s.kubectl(s.Admin, "", "berth", "top", "hosts", created), s.ns+"/unborn   Reserved   cpu=1")
	contains(t, s.kubectl(s.Admin, "", "berth", "why", "lost"), "has not landed yet")
	for _, replica := range s.replicas {
		for _, node := range []string{bound, created, retried} {
			expect(t, "a rival", outcome(s.as(replica.User).Bindings(s.ns).Create(s.ctx, aBinding("rival", node), dryRun)),
				"InsufficientResource")
		}
	}
	expect(t, "the pod's own retry", s.coreBind("retrying", retried), "ok")
	s.awaitLanded("retrying", retried)

	eventually(t, "the reservations", func() []string { return s.stored("reservations") }, nil)
	s.awaitFree(bound, 1)
	s.awaitFree(created, 1)
	expect(t, "the node of the pod whose binding failed", s.pod("lost").Spec.NodeName, "")
}

func TestLaggingWatchesNeitherOverfillNorRefuse(t *testing.T) {
	s := guardedSite(t)
	node := s.addNode("n", "1")
	s.addPod("old", "1")
	expect(t, "the first", s.coreBind("old", node), "ok")
	s.awaitLanded("old", node)
	s.proxy.freeze(t, "pods")
	s.proxy.freeze(t, "nodes")
	s.deletePod("old")
	s.addPod("new", "1")
	s.addPod("late", "1")
	expect(t, "room that was just freed", s.coreBind("new", node), "ok")
	expect(t, "room that was just taken", s.coreBind("late", node), "InsufficientResource")
	expect(t, "a node that has just joined", s.coreBind("late", s.addNode("joined", "1")), "ok")
	expect(t, "too large for such a node", s.createOn("pinned", "2", s.addNode("small", "1")), "InsufficientResource")
}

func TestARefusalStandsWhileTheClusterIsTooSlowToConfirmIt(t *testing.T) {
	s := guardedSite(t)
	node := s.addNode("n", "1")
	expect(t, "the winner", s.coreBind(s.addPod("winner", "1").Name, node), "ok")
	s.awaitLanded("winner", node)
	nodeReads := s.proxy.hold(t, http.MethodGet, "/api/v1/nodes/"+node)
	claimReads := s.proxy.hold(t, http.MethodGet, "/apis/resource.k8s.io/v1/namespaces/"+s.ns)
	// Each refusal follows a change, which shows berth that its watch works.
	expect(t, "a binding", s.coreBind(s.addPod("loser", "1").Name, node), "InsufficientResource")
	s.proxy.hold(t, http.MethodGet, "/api/v1/nodes/"+s.global("unseen"))
	expect(t, "a binding to an unknown node", s.coreBind(s.addPod("early", "1").Name, s.global("unseen")), "HostNotFound")
	s.addPod("bystander", "1")
	expect(t, "a pod that names the node", s.createOn("pinned", "1", node), "InsufficientResource")
	s.addDeviceClaims("first", "second")
	expect(t, "the first allocation", s.allocate("first", "gpu"), "")
	contains(t, s.allocate("second", "gpu"), "DeviceConflict")
	nodeReads.awaitFired(t, 1)
	claimReads.awaitFired(t, 1)
}

func TestANamespaceCanBeAuditedOrExempt(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "1")
	s.addPod("large", "2")
	label := func(value, want string) {
		s.Admin.Kubectl(t, "label", "--overwrite", "namespace", s.ns, "berth.dev/guard="+value)
		eventually(t, "the label", func() string { return s.coreBind("large", node, dryRun) }, want)
	}
	label("audit", "ok")
	binding := fmt.Sprintf("{apiVersion: v1, kind: Binding, metadata: {name: large}, target: {name: %s}}", node)
	warned := s.Admin.TryKubectl(t, binding, "create", "--validate=false", "-n", s.ns, "-f", "-").Stderr
	contains(t, warned, "Warning: berth would refuse this: pod \"large\"")
	s.awaitLanded("large", node)
	s.awaitEvent("large", "WouldRefuse")
	contains(t, s.Admin.Kubectl(t, "get", "events", "-n", s.ns), `for scheduler "default-scheduler"`)
	eventually(t, "the cluster's audit log", func() bool {
		return strings.Contains(string(must(os.ReadFile(s.auditLog))(t)),
			`"audit.guard.berth.dev/would-refuse":"pod \"large\"`)
	}, true)
	expect(t, "the metric",
		s.guardMetrics()[`berth_guard_causes_total{cause="InsufficientResource",mode="audit",`+
			`scheduler="default-scheduler"}`] > 0, true)

	s.deletePod("large")
	s.addPod("large", "2")
	label("anything", "InsufficientResource")
	label("exempt", "ok")
	expect(t, "an exempt binding", s.coreBind("large", node)+" "+s.state("large"), "ok "+noRecord)
}

func TestOnlyKubeAPIServerHoldsRoomThroughTheGuard(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "1")
	s.addPod("web", "1")
	review := fmt.Sprintf(
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","operation":"CREATE",`+
			`"namespace":%q,`+
			`"userInfo":{"username":"admin"},"resource":{"resource":"bindings"},"object":{"metadata":{"name":"web"},`+
			`"target":{"name":%q}}}}`, s.ns, node)
	send := func(user *harness.User, body string) string {
		return user.TryKubectl(t, body, "create", "--raw=/apis/berth.dev/v1alpha1/guard/enforce", "-f", "-").Stderr
	}
	for _, role := range []string{
		"berth:scheduler", "berth:tenant", "berth:pool-owner", "berth:server", "system:kube-scheduler",
	} {
		s.Admin.Kubectl(t, "create", "clusterrolebinding", s.global(role), "--clusterrole="+role,
			"--user="+s.global("everything"))
	}
	contains(t, send(s.User(t, s.global("everything")), review), `cannot create resource "guard"`)
	s.apply(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: SITE},
  rules: [{apiGroups: [berth.dev], resources: [guard], verbs: [create]}]}`)
	s.Admin.Kubectl(t, "create", "clusterrolebinding", s.ns, "--clusterrole="+s.ns, "--user="+s.ns)
	eventually(t, "a caller who could not bind", func() bool {
		return strings.Contains(send(s.User(t, s.ns), review), "cannot create pods/binding")
	}, true)
	errorsBefore := s.guardMetrics()[guardErrors]
	contains(t, send(s.Admin, review[:50]), "BadRequest")
	expect(t, "that it was counted", s.guardMetrics()[guardErrors] > errorsBefore, true)
	contains(t, send(s.Admin, strings.Replace(review, `"web"`, `"a/b"`, 1)), "request.object.metadata.name")
	contains(t, send(s.Admin, review+strings.Repeat(" ", 9<<20)), "RequestEntityTooLarge")
	// It fits the cluster's etcd, and takes six times as much in the JSON of a review.
	_, err := s.core.Pods(s.ns).Create(s.ctx, aCorePod("huge", "1", func(p *corev1.Pod) {
		p.Spec.NodeName, p.Spec.Containers[0].Args = node, []string{strings.Repeat("<", 1400<<10)}
	}), metav1.CreateOptions{})
	contains(t, fmt.Sprint(err), "berth checks no write whose objects take over 8 MiB")
	expect(t, "the reservations", s.stored("reservations"), nil)
}

func TestBerthsOwnDeliveriesMakeNoCall(t *testing.T) {
	s := guardedSite(t)
	node, allowed := s.addNode("n", "1"), `berth_guard_decisions_total{mode="enforce",result="Allowed"}`
	s.addPod("web", "1")
	before := s.guardMetrics()[allowed]
	s.bind("web", node)
	s.awaitDelivered("web", node)
	expect(t, "the guard's answers", s.guardMetrics()[allowed], before)
}

const (
	guardAllowed = `berth_guard_decisions_total{mode="enforce",result="Allowed"}`
	guardErrors  = `berth_guard_decisions_total{mode="enforce",result="Error"}`
)

func TestTheGuardWhileBerthIsDown(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{})
	replica := installed.Replicas[0]
	s := newSiteOn(t, &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}})
	node := s.addNode("n", "100", func(n *corev1.Node) {
		n.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	})
	cluster.StartExampleScheduler(t, harness.SchedulerOptions{Name: corev1.DefaultSchedulerName})
	serial := 0
	bindAnother := func() string {
		serial++
		return s.coreBind(s.addPod(fmt.Sprint("p", serial), "1", func(p *corev1.Pod) { p.Spec.SchedulerName = "none" }).Name,
			node)
	}
	cluster.InstallGuard(t, "enforce")
	installed.Etcd.Kill()
	eventually(t, "enforce, once berth's etcd has been down for a while", bindAnother, "ok")
	eventually(t, "the error to be counted", func() bool { return replica.Metrics(t)[guardErrors] > 0 }, true)
	replica.Pause()
	expect(t, "enforce, while berth hangs", bindAnother(), "ok")
	replica.Kill()
	for _, mode := range []struct{ name, want string }{
		{"strict", "InternalError"}, {"audit", "ok"}, {"strict", "InternalError"}, {"enforce", "ok"},
	} {
		cluster.Admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/guard/"+mode.name))
		eventually(t, mode.name+", while berth is down", bindAnother, mode.want)
		for _, namespace := range []string{harness.Namespace, metav1.NamespaceSystem} {
			name := fmt.Sprint("p", serial)
			cluster.Admin.KubectlIn(t, fmt.Sprintf(restrictedPod, name), "create", "-n", namespace, "-f", "-")
			cluster.Admin.Kubectl(t, "wait", "-n", namespace, "pod/"+name, "--for=condition=PodScheduled", "--timeout=2m")
		}
	}
}

func TestReplicasWithoutEtcdLetBindingsThrough(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{Replicas: 3})
	cluster.InstallGuard(t, "enforce")
	s := newSiteOn(t, &plane{Cluster: cluster, replicas: installed.Replicas})
	node := s.addNode("n", "2")
	s.addPod("first", "1")
	installed.Etcd.Kill()
	eventually(t, "the first binding", func() string { return s.coreBind("first", node) }, "ok")
	expect(t, "the next", s.coreBind(s.addPod("next", "1").Name, node), "ok")
}

func TestAReplicaWithoutItsEtcdLeavesTheGuardToTheOthers(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{Replicas: 2})
	cutOff, well := installed.Replicas[0], installed.Replicas[1]
	port, cut := harness.Relay(t, installed.Etcd.Members[0].URL)
	cutOff.Args = slices.DeleteFunc(cutOff.Args, func(arg string) bool { return strings.HasPrefix(arg, "--etcd-servers") })
	cutOff.Args = append(cutOff.Args, fmt.Sprint("--etcd-servers=http://127.0.0.1:", port))
	well.Stop(t)
	cutOff.Restart(t)
	cluster.WaitForBerth(t)
	cluster.InstallGuard(t, "enforce")
	well.Start(t)
	s := newSiteOn(t, &plane{Cluster: cluster, replicas: installed.Replicas})
	node := s.addNode("n", "1")
	expect(t, "the first pod", s.coreBind(s.addPod("first", "1").Name, node), "ok")
	expect(t, "the calls that the other replica has had", well.Metrics(t)[guardAllowed], 0)

	cut()
	s.addPod("second", "1")
	eventually(t, "the second pod", func() bool {
		answer := s.coreBind("second", node)
		expect(t, "it has landed", answer == "ok", false)
		return strings.Contains(answer, "InsufficientResource")
	}, true)
}

const restrictedPod = `
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers: [{name: c, image: i, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]`
