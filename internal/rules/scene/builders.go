package scene

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/fit"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func Pairs(text string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

func Amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, value := range Pairs(text) {
		list[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return list
}

func Selecting(text string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: Pairs(text)}
}

func With[T any](obj *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(obj)
	}
	return obj
}

func Named(namespace, name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Finalizers: finalizers}
}

func AHost(name, allocatable string, edits ...func(*api.Host)) *api.Host {
	return With(&api.Host{ObjectMeta: Named("", name), Spec: api.HostSpec{Allocatable: Amounts(allocatable)}}, edits)
}

func APod(name, requests string, edits ...func(*api.Pod)) *api.Pod {
	return With(&api.Pod{
		ObjectMeta: Named(NS, name), Spec: api.PodSpec{Requests: Amounts(requests)},
		Status: api.PodStatus{Phase: api.PodPending},
	}, edits)
}

func APool(edits ...func(*api.PoolSpec)) *api.Pool {
	spec := With(&api.PoolSpec{
		Namespaces: []string{"*"}, BindingMode: api.BindImmediate, ReclaimPolicy: api.ReclaimClean,
	}, edits)
	return &api.Pool{ObjectMeta: Named("", "p", api.Finalizer), Spec: *spec}
}

func AMember(name, capacity string, edits ...func(*api.Member)) *api.Member {
	spec := api.MemberSpec{Pool: "p", Capacity: Amounts(capacity), InitialState: api.MemberRunning}
	return With(&api.Member{ObjectMeta: Named("", name, api.Finalizer), Spec: spec}, edits)
}

func AClaim(name, requests string, edits ...func(*api.ClaimSpec)) *api.Claim {
	spec := With(&api.ClaimSpec{Pool: "p", Requests: Amounts(requests)}, edits)
	return &api.Claim{
		ObjectMeta: Named(NS, name, api.Finalizer), Spec: *spec, Status: api.ClaimStatus{IgnoresCordon: spec.Member != ""},
	}
}

func ARequest(pod, host string, edits ...func(*fit.Request)) fit.Request {
	return *With(&fit.Request{Namespace: NS, Pod: pod, Host: host}, edits)
}

func Tainted(key string, effect api.TaintEffect) func(*api.Host) {
	return func(h *api.Host) { h.Spec.Taints = append(h.Spec.Taints, api.Taint{Key: key, Effect: effect}) }
}

func Tolerating(key string, seconds *int64) func(*api.Pod) {
	return func(p *api.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations,
			api.Toleration{Key: key, Operator: corev1.TolerationOpExists, TolerationSeconds: seconds})
	}
}

func On(host string) func(*api.Pod) {
	return func(p *api.Pod) { p.Spec.Host, p.Status.Phase = host, api.PodBound }
}

func Listening(ports ...api.HostPort) func(*api.Pod) {
	return func(p *api.Pod) { p.Spec.HostPorts = ports }
}

func Using(claims ...string) func(*api.Pod) { return func(p *api.Pod) { p.Spec.Claims = claims } }

func Labelled(text string) func(*api.Member) { return func(m *api.Member) { m.Labels = Pairs(text) } }

func Starting(state api.MemberState) func(*api.Member) {
	return func(m *api.Member) { m.Spec.InitialState = state }
}

func Pinned(host string) func(*api.Member) { return func(m *api.Member) { m.Spec.Host = host } }

func Wanting(selectors ...string) func(*api.ClaimSpec) {
	return func(c *api.ClaimSpec) {
		for _, text := range selectors {
			c.Selectors = append(c.Selectors, *Selecting(text))
		}
	}
}

func Leased(d time.Duration) func(*api.ClaimSpec) {
	return func(c *api.ClaimSpec) { c.LeaseDuration = &metav1.Duration{Duration: d} }
}

func Reclaiming(policy api.ReclaimPolicy) func(*api.PoolSpec) {
	return func(p *api.PoolSpec) { p.ReclaimPolicy = policy }
}

func Sized(size int32) func(*api.PoolSpec) { return func(p *api.PoolSpec) { p.Size = &size } }

func WaitingForHost(p *api.PoolSpec) { p.BindingMode = api.BindWaitForHost }

func Provisioning(p *api.PoolSpec) { p.BindingMode, p.Provisioning = api.BindWaitForHost, true }

func Policy(p api.FailurePolicy) func(*fit.Request) { return func(r *fit.Request) { r.Policy = p } }

func Annotating(text string) func(*fit.Request) {
	return func(r *fit.Request) { r.Annotations = Pairs(text) }
}

func From(pool string) func(*api.ClaimSpec) { return func(c *api.ClaimSpec) { c.Pool = pool } }

func Naming(member string) func(*api.ClaimSpec) { return func(c *api.ClaimSpec) { c.Member = member } }

func Priority(n int32) func(*api.ClaimSpec) { return func(c *api.ClaimSpec) { c.Priority = n } }

func Of(pool string) func(*api.Member) { return func(m *api.Member) { m.Spec.Pool = pool } }

func Cordoned(m *api.Member) { m.Spec.Unschedulable = true }

func Limited(n int32) func(*api.PoolSpec) { return func(p *api.PoolSpec) { p.MaxPerNamespace = &n } }

func Capped(n int32) func(*api.PoolSpec) { return func(p *api.PoolSpec) { p.MaxSize = &n } }

func Called(name string, pool *api.Pool) *api.Pool {
	pool.ObjectMeta = Named("", name, api.Finalizer)
	return pool
}

func In(namespace string, claim *api.Claim) *api.Claim {
	claim.Namespace = namespace
	return claim
}
