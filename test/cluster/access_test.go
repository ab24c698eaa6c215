package cluster_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const (
	mayBindInCore    = `{apiGroups: [""], resources: [pods/binding], verbs: [create]}`
	mayCreateInBerth = `{apiGroups: [berth.dev], resources: [pods], verbs: [create]}`
)

// scheduler returns a user with the shipped role berth:scheduler, and one more rule in the site's namespace.
func (s *site) scheduler(name, rule string) *harness.User {
	s.t.Helper()
	s.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: more}
rules: [%[2]s]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: more}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: more}
subjects: [{kind: User, name: %[1]s}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: SITE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "berth:scheduler"}
subjects: [{kind: User, name: %[1]s}]
`, name, rule))
	user := s.User(s.t, name)
	harness.Eventually(s.t, "the user's rights", func() error {
		return harness.Probe(user.Config, "/apis/berth.dev/v1alpha1/hosts?limit=1")
	})
	return user
}

func extend[Result any](s *site, user *harness.User, verb string, args any) (Result, error) {
	var result Result
	reply := s.as(user).RESTClient().Post().Resource("extender").Name(verb).Body(must(json.Marshal(args))(s.t)).Do(s.ctx)
	body, err := reply.Raw()
	if err != nil {
		return result, reply.Error()
	}
	err = json.Unmarshal(body, &result)
	return result, err
}

// extenderBind returns the verb's error message.
func (s *site) extenderBind(user *harness.User, pod metav1.Object, node string) string {
	s.t.Helper()
	args := extenderv1.ExtenderBindingArgs{PodNamespace: s.ns, PodName: pod.GetName(), PodUID: pod.GetUID(), Node: node}
	return must(extend[extenderv1.ExtenderBindingResult](s, user, "bind", args))(s.t).Error
}

func (s *site) extenderFilter(user *harness.User, pod *corev1.Pod, nodes ...string) extenderv1.ExtenderFilterResult {
	s.t.Helper()
	return must(extend[extenderv1.ExtenderFilterResult](s, user, "filter",
		extenderv1.ExtenderArgs{Pod: pod, NodeNames: &nodes}))(s.t)
}

func TestOrdinaryUserBindsWithKubectl(t *testing.T) {
	s := parallelSite(t)
	user, node := s.scheduler("ada", mayBindInCore), s.addNode("n", "4")
	s.addPod("web", "1", func(p *corev1.Pod) {
		p.Annotations = map[string]string{"kept": "yes", "example.com/task": "old"}
	})
	contains(t, user.TryKubectl(t, "", "get", "customresourcedefinitions").Stderr, "Forbidden")

	result := user.TryKubectl(t, `
apiVersion: berth.dev/v1alpha1
kind: Binding
metadata: {name: web, annotations: {example.com/task: t-17}}
target: {name: `+node+`}`, "create", "-n", s.ns, "-f", "-", "-v=6")
	contains(t, result.Stdout+result.Stderr, "binding.berth.dev/web created")
	contains(t, result.Stderr, "fieldValidation=Strict")
	for _, fallback := range []string{"/openapi/v2", "customresourcedefinitions"} {
		if strings.Contains(result.Stderr, fallback) {
			t.Errorf("kubectl asked for %s:\n%s", fallback, result.Stderr)
		}
	}

	s.awaitDelivered("web", node)
	expect(t, "annotations", s.pod("web").Annotations, map[string]string{"kept": "yes", "example.com/task": "t-17"})
	expect(t, "lastSyncTime is set", s.record("web").Status.LastSyncTime != nil, true)

	// kubectl checks a List itself, against OpenAPI v2.
	s.addPod("db", "1")
	item := "{apiVersion: berth.dev/v1alpha1, kind: Binding, metadata: {name: db}, target: {name: " + node + "}}"
	contains(t, s.kubectl(user, "---\n{apiVersion: v1, kind: List, items: ["+item+"]}", "create"),
		"binding.berth.dev/db created")
	s.awaitDelivered("db", node)
}

func TestLabellingARealPodNeedsTheRightToPatchIt(t *testing.T) {
	t.Parallel()
	labels := map[string]string{"tier": "front"}
	for name, resource := range map[string]string{"nothing": "configmaps", "pods": "pods", "status": "pods/status"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			user, node := s.scheduler("labeller-"+name,
				mayBindInCore+`, {apiGroups: [""], verbs: [patch], resources: [`+resource+`]}`), s.addNode("n", "4")
			s.addPod("web", "1")
			result := user.TryKubectl(t,
				object("Binding", "metadata: {name: web, labels: {tier: front}}, target: {name: "+node+"}"), "create", "-n",
				s.ns, "-f", "-")
			contains(t, result.Stdout+result.Stderr, "created")
			s.awaitDelivered("web", node)
			expect(t, "a warning", strings.Contains(result.Stderr, "metadata.labels was ignored"), name == "nothing")
			if name == "nothing" {
				expect(t, "labels", s.pod("web").Labels, nil)
				return
			}
			expect(t, "labels", s.pod("web").Labels, labels)

			own := must(kubernetes.NewForConfig(user.Config))(t).CoreV1().Pods(s.ns)
			patch := []byte(`{"metadata":{"labels":{"tier":"back"}}}`)
			patched := must(own.Patch(s.ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{},
				strings.Split(resource, "/")[1:]...))(t)
			expect(t, "the label that the user sets without berth", patched.Labels["tier"], "back")
		})
	}
}

func TestBerthLendsNobodyItsRightToBind(t *testing.T) {
	s := parallelSite(t)
	user, node := s.scheduler("bob", mayCreateInBerth), s.addNode("n", "4")
	pod, client, create := s.addPod("web", "1"), s.as(user), metav1.CreateOptions{}
	byUID := func(b *api.Binding) { b.Preconditions = &metav1.Preconditions{UID: &pod.UID} }
	refuseAll := func() {
		for route, got := range map[string]string{
			"bindings":     outcome(client.Bindings(s.ns).Create(s.ctx, aBinding("web", node), create)),
			"by uid":       outcome(client.Bindings(s.ns).Create(s.ctx, aBinding("web", node, byUID), create)),
			"dry run":      outcome(client.Bindings(s.ns).Create(s.ctx, aBinding("web", node), dryRun)),
			"pods/binding": outcome(client.Pods(s.ns).Bind(s.ctx, "web", aBinding("web", node), create)),
			"atomic":       outcome(client.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeAtomic, "web", node), create)),
			"independent":  outcome(client.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeIndependent, "web", node), create)),
		} {
			expect(t, route, got, "Forbidden")
		}
		contains(t, s.extenderBind(user, pod, node), "forbidden")
		contains(t, s.extenderFilter(user, pod, node).Error, "forbidden")
	}
	refuseAll()
	expect(t, "the record", s.state("web"), noRecord)

	// A pod dressed up as a record is refused, and an ordinary one of the same name gives no right.
	s.awaitOutcome("web", node, "ok")
	forged := &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: api.PodSpec{Host: node}}
	forged.Status.ClusterPod = &api.ClusterPodStatus{
		Name: "web", UID: pod.UID, ResourceVersion: pod.ResourceVersion, Delivery: api.DeliveryPending,
	}
	_, err := client.Pods(s.ns).Create(s.ctx, forged, create)
	contains(t, fmt.Sprint(err), "only berth makes the record")
	forged.Status.ClusterPod = nil
	stored := must(client.Pods(s.ns).Create(s.ctx, forged, create))(t)
	refuseAll()
	own := aBinding("web", node, func(b *api.Binding) { b.Preconditions = &metav1.Preconditions{UID: &stored.UID} })
	expect(t, "the user's own pod", must(client.Bindings(s.ns).Create(s.ctx, own, create))(t).Status.Result,
		api.ResultAlreadyBound)
	expect(t, "the real pod's version", s.pod("web").ResourceVersion, pod.ResourceVersion)
}

func TestFailingARealPod(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "4", withGPUTaint)
	s.addPod("web", "1")
	s.addPod("placed", "1", func(p *corev1.Pod) { p.Spec.NodeName = "elsewhere" })
	always := func(b *api.Binding) { b.FailurePolicy = api.FailAlways }
	refused := func(_ *api.Binding, err error) (failed bool) {
		t.Helper()
		expect(t, "the refusal", outcome(0, err), "UntoleratedTaint")
		return strings.HasSuffix(err.Error(), "the pod was failed")
	}
	weak := s.as(s.scheduler("cy", mayBindInCore))

	expect(t, "failed by default", refused(s.tryBind("web", node)), false)
	expect(t, "failed without the right",
		refused(weak.Bindings(s.ns).Create(s.ctx, aBinding("web", node, always), metav1.CreateOptions{})), false)
	expect(t, "a dry run would fail it",
		refused(s.berth.Bindings(s.ns).Create(s.ctx, aBinding("web", node, always), dryRun)), true)
	expect(t, "the phase so far", s.pod("web").Status.Phase, corev1.PodPending)

	expect(t, "failed on request", refused(s.tryBind("web", node, always)), true)
	status := s.pod("web").Status
	expect(t, "the status", string(status.Phase)+" "+status.Reason, "Failed HostAssignmentFailed")
	contains(t, status.Message, "UntoleratedTaint")

	expect(t, "a pod with a node", outcome(s.tryBind("placed", node, always)), "HostMismatch")
	expect(t, "its phase", s.pod("placed").Status.Phase, corev1.PodPending)
}

func (s *site) call(config *rest.Config, method, url, body string, header http.Header) (int, http.Header) {
	s.t.Helper()
	request := must(http.NewRequestWithContext(s.ctx, method, url, strings.NewReader(body)))(s.t)
	request.Header = header
	response, err := must(rest.HTTPClientFor(config))(s.t).Do(request)
	harness.Must(s.t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

func TestStrangersAreRefused(t *testing.T) {
	s := parallelSite(t)
	node, pod := s.addNode("n", "4"), s.addPod("web", "1")
	bodies := map[string]string{
		"/namespaces/" + s.ns +
			"/bindings": `{"apiVersion":"berth.dev/v1alpha1","kind":"Binding","metadata":{"name":"web"},"target":{"name":"` +
			node + `"}}`,
		"/extender/bind": fmt.Sprintf(`{"PodNamespace":%q,"PodName":"web","PodUID":%q,"Node":%q}`, s.ns,
			pod.UID, node),
	}
	plain := http.Header{"Content-Type": {"application/json"}}
	forged := http.Header{
		"Content-Type": {"application/json"}, "X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"},
	}
	anonymous := rest.AnonymousClientConfig(s.Admin.Config)
	for who, caller := range map[string]struct {
		config *rest.Config
		header http.Header
	}{
		"anonymous":                             {anonymous, plain},
		"headers without a certificate":         {anonymous, forged},
		"headers with a user's own certificate": {s.User(t, "front-proxy").Config, forged},
	} {
		for _, server := range []string{s.URL, s.replicas[0].URL} {
			for path, body := range bodies {
				code, _ := s.call(caller.config, http.MethodPost, server+"/apis/berth.dev/v1alpha1"+path, body,
					caller.header.Clone())
				if code != http.StatusUnauthorized && code != http.StatusForbidden {
					t.Errorf("%s at %s%s got %d", who, server, path, code)
				}
			}
		}
	}
	expect(t, "the record", s.state("web"), noRecord)
	for path, body := range bodies {
		code, _ := s.call(s.Admin.Config, http.MethodPost, s.URL+"/apis/berth.dev/v1alpha1"+path, body, plain.Clone())
		expect(t, "an administrator's same request succeeds", code/100, 2)
	}
}

func TestTheClustersAuditAndFairnessApply(t *testing.T) {
	s := parallelSite(t)
	node, user := s.addNode("n", "4"), s.scheduler("audited", mayBindInCore)
	s.addPod("web", "1")
	s.apply(`
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: SITE}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: workload-high}
  rules:
  - subjects: [{kind: User, user: {name: audited}}]
    resourceRules: [{verbs: ["*"], apiGroups: [berth.dev], resources: ["*"], clusterScope: true}]
`)
	must(s.as(user).Bindings(s.ns).Create(s.ctx, aBinding("web", node), metav1.CreateOptions{}))(t)
	eventually(t, "the binding in the audit log", func() bool {
		return strings.Contains(string(must(os.ReadFile(s.auditLog))(t)),
			`/namespaces/`+s.ns+`/bindings","verb":"create","user":{"username":"audited"`)
	}, true)

	schema := must(s.Client.FlowcontrolV1().FlowSchemas().Get(s.ctx, s.ns, metav1.GetOptions{}))(t)
	eventually(t, "berth to apply the flow schema", func() string {
		_, header := s.call(user.Config, http.MethodGet, s.replicas[0].URL+"/apis/berth.dev/v1alpha1/hosts/"+node, "",
			http.Header{})
		return header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID)
	}, string(schema.UID))
}
