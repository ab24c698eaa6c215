package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// site is one test's part of the shared plane: a namespace, and the nodes and volumes whose names start with it.
type site struct {
	*plane
	t    *testing.T
	ctx  context.Context
	ns   string
	core typedcorev1.CoreV1Interface
	// berth and other are an administrator at the first replica and at the second.
	berth, other typed.BerthV1alpha1Interface
}

var sites atomic.Int64

func newSite(t *testing.T) *site { return newSiteOn(t, sharedPlane()) }

func newSiteOn(t *testing.T, p *plane) *site {
	s := &site{plane: p, t: t, ctx: t.Context(), ns: fmt.Sprintf("s%03d", sites.Add(1)), core: p.Client.CoreV1()}
	s.berth, s.other = s.as(p.replicas[0].User), s.as(p.replicas[1].User)
	for _, replica := range p.replicas {
		replica.ShowLogOnFailure(t)
	}
	must(s.core.Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}},
		metav1.CreateOptions{}))(t)
	return s
}

func parallelSite(t *testing.T) *site {
	t.Parallel()
	return newSite(t)
}

func (s *site) as(user *harness.User) typed.BerthV1alpha1Interface {
	return must(clientset.NewForConfig(user.Config))(s.t).BerthV1alpha1()
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		harness.Must(t, err)
		return value
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func eventually[T any](t *testing.T, what string, get func() T, want T) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		if diff := cmp.Diff(want, get()); diff != "" {
			return errors.New("-want +got:\n" + diff)
		}
		return nil
	})
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q lacks %q", text, part)
	}
}

func edited[T any](object *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(object)
	}
	return object
}

func cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

// global gives the name of one of the site's cluster-scoped objects.
func (s *site) global(name string) string { return s.ns + "-" + name }

func (s *site) apply(manifest string) {
	s.t.Helper()
	s.Admin.KubectlIn(s.t, strings.ReplaceAll(manifest, "SITE", s.ns), "create", "--validate=false", "-n", s.ns, "-f", "-")
}

func (s *site) addNode(name, cpu string, edits ...func(*corev1.Node)) string {
	s.t.Helper()
	name = s.global(name)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Status:     corev1.NodeStatus{Capacity: cpus(cpu), Allocatable: cpus(cpu)},
	}
	return must(s.core.Nodes().Create(s.ctx, edited(node, edits), metav1.CreateOptions{}))(s.t).Name
}

func (s *site) patchNode(name, patch string, subresources ...string) {
	s.t.Helper()
	must(s.core.Nodes().Patch(s.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...))(
		s.t)
}

func aCorePod(name, cpu string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{
				{Name: "main", Image: "pause", Resources: corev1.ResourceRequirements{Requests: cpus(cpu)}},
			},
		},
	}
	return edited(pod, edits)
}

func (s *site) addPod(name, cpu string, edits ...func(*corev1.Pod)) *corev1.Pod {
	s.t.Helper()
	return must(s.core.Pods(s.ns).Create(s.ctx, aCorePod(name, cpu, edits...), metav1.CreateOptions{}))(s.t)
}

// schedulable and scheduled pair the site's nodes and pods for a scheduler that is named after the site.
func (s *site) schedulable(node *corev1.Node) {
	node.Labels["site"], node.Status.Allocatable[corev1.ResourcePods] = s.ns, resource.MustParse("110")
}

func (s *site) scheduled(pod *corev1.Pod) {
	pod.Spec.SchedulerName, pod.Spec.NodeSelector = s.ns, map[string]string{"site": s.ns}
}

func (s *site) pod(name string) *corev1.Pod {
	s.t.Helper()
	return must(s.core.Pods(s.ns).Get(s.ctx, name, metav1.GetOptions{}))(s.t)
}

func (s *site) patchPod(name, patch string, subresources ...string) {
	s.t.Helper()
	must(s.core.Pods(s.ns).Patch(s.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{},
		subresources...))(s.t)
}

func (s *site) deletePod(name string) {
	s.t.Helper()
	harness.Must(s.t, s.core.Pods(s.ns).Delete(s.ctx, name, *metav1.NewDeleteOptions(0)))
}

// podPath starts the paths of a pod and its subresources or, without a name, of all the site's pods.
func (s *site) podPath(name string) string { return "/api/v1/namespaces/" + s.ns + "/pods/" + name }

func (s *site) bindAround(pod, node string) {
	s.t.Helper()
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod}, Target: corev1.ObjectReference{Name: node}}
	harness.Must(s.t, s.core.Pods(s.ns).Bind(s.ctx, binding, metav1.CreateOptions{}))
}

func aBinding(pod, node string, edits ...func(*api.Binding)) *api.Binding {
	return edited(&api.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod}, Target: corev1.ObjectReference{Name: node}},
		edits)
}

// aSet takes pods and nodes in turn.
func aSet(mode api.BindingSetMode, pairs ...string) *api.BindingSet {
	set := &api.BindingSet{ObjectMeta: metav1.ObjectMeta{Name: "set"}, Mode: mode}
	for pair := range slices.Chunk(pairs, 2) {
		set.Bindings = append(set.Bindings,
			api.BindingSetEntry{ObjectMeta: metav1.ObjectMeta{Name: pair[0]}, Target: corev1.ObjectReference{Name: pair[1]}})
	}
	return set
}

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

func (s *site) tryBind(pod, node string, edits ...func(*api.Binding)) (*api.Binding, error) {
	return s.berth.Bindings(s.ns).Create(s.ctx, aBinding(pod, node, edits...), metav1.CreateOptions{})
}

func (s *site) bind(pod, node string, edits ...func(*api.Binding)) *api.BindingStatus {
	s.t.Helper()
	return must(s.tryBind(pod, node, edits...))(s.t).Status
}

// outcome is "ok", the causes of a refusal, or the reason of any other error.
func outcome[T any](_ T, err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		return "ok"
	case !ok:
		return err.Error()
	case !apierrors.IsConflict(err):
		return string(status.ErrStatus.Reason)
	}
	var causes []string
	for _, cause := range status.ErrStatus.Details.Causes {
		causes = append(causes, string(cause.Type))
	}
	return strings.Join(causes, " ")
}

// awaitOutcome repeats a dry run until it ends as wanted.
func (s *site) awaitOutcome(pod, node, want string) {
	s.t.Helper()
	eventually(s.t, "a dry run of "+pod+" on "+node, func() string {
		return outcome(s.berth.Bindings(s.ns).Create(s.ctx, aBinding(pod, node), dryRun))
	}, want)
}

func (s *site) record(name string) *api.Pod {
	s.t.Helper()
	return must(s.berth.Pods(s.ns).Get(s.ctx, name, metav1.GetOptions{}))(s.t)
}

// state sums up a record: its delivery, its phase, the reason of Synced, and whether its gang is broken.
func (s *site) state(name string) string {
	record, err := s.berth.Pods(s.ns).Get(s.ctx, name, metav1.GetOptions{})
	if err != nil {
		return outcome(record, err)
	}
	state := fmt.Sprint(record.Status.ClusterPod.Delivery, " ", record.Status.Phase, " ",
		meta.FindStatusCondition(record.Status.Conditions, api.ConditionSynced).Reason)
	if meta.IsStatusConditionTrue(record.Status.Conditions, api.ConditionGangBroken) {
		state += " (gang broken)"
	}
	return state
}

const (
	delivered = "Delivered Bound Synced"
	noRecord  = "NotFound"
)

func (s *site) awaitState(name, want string) {
	s.t.Helper()
	eventually(s.t, "the record "+name, func() string { return s.state(name) }, want)
}

func (s *site) awaitDelivered(pod, node string) {
	s.t.Helper()
	s.awaitState(pod, delivered)
	expect(s.t, "the node of "+pod, s.pod(pod).Spec.NodeName, node)
}

// awaitHeld waits until a node's Host reports so much CPU as allocated.
func (s *site) awaitHeld(node, cpu string) {
	s.t.Helper()
	eventually(s.t, "the CPU held on "+node, func() string {
		host, err := s.berth.Hosts().Get(s.ctx, node, metav1.GetOptions{})
		if err != nil {
			return err.Error()
		}
		return host.Status.Allocated.Cpu().String()
	}, cpu)
}

// awaitFree waits until exactly so many whole CPUs of a node can be had.
func (s *site) awaitFree(node string, cpu int) {
	s.t.Helper()
	s.awaitOutcome(s.addPod(fmt.Sprint("probe-", sites.Add(1)), fmt.Sprint(cpu)).Name, node, "ok")
	s.awaitOutcome(s.addPod(fmt.Sprint("probe-", sites.Add(1)), fmt.Sprint(cpu+1)).Name, node, "InsufficientResource")
}

func (s *site) awaitEvent(pod, reason string) {
	s.t.Helper()
	selector := "involvedObject.apiVersion=v1,involvedObject.name=" + pod + ",reason=" + reason
	eventually(s.t, "the event "+reason+" of "+pod, func() bool {
		return len(must(s.core.Events(s.ns).List(s.ctx, metav1.ListOptions{FieldSelector: selector}))(s.t).Items) > 0
	}, true)
}

// denyBindings has the cluster's admission deny the core bindings of the pod "denied". Call it once that pod exists.
func (s *site) denyBindings() (lift func()) {
	s.t.Helper()
	s.apply(policy("", "pods/binding", "object.metadata.name != 'denied'"))
	denies := func() bool {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "denied"}, Target: corev1.ObjectReference{Name: "any"}}
		err := s.core.RESTClient().Post().AbsPath(s.podPath("denied"), "binding").Param("dryRun", metav1.DryRunAll).
			Body(binding).Do(s.ctx).Error()
		return err != nil && strings.Contains(err.Error(), denial)
	}
	eventually(s.t, "the policy to deny", denies, true)
	return func() {
		harness.Must(s.t,
			s.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(s.ctx, s.ns, metav1.DeleteOptions{}))
		eventually(s.t, "the policy to deny", denies, false)
	}
}

const denial = "not on this cluster"

func policy(group, resource, expression string) string {
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: SITE}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: SITE}}
    resourceRules: [{apiGroups: [%q], apiVersions: ["*"], operations: [CREATE], resources: [%q]}]
  validations: [{expression: %q, message: %q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: SITE}
spec: {policyName: SITE, validationActions: [Deny]}
`, group, resource, expression, denial)
}
