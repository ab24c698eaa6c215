package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

var (
	create = metav1.CreateOptions{}
	dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	get    = metav1.GetOptions{}
	all    = metav1.ListOptions{}
)

// fixture is one test's part of a server: a namespace, and cluster-scoped names that start with it.
// The test's pool is named after the namespace too.
type fixture struct {
	typed.BerthV1alpha1Interface
	t       *testing.T
	ctx     context.Context
	servers []*harness.Berth
	clients []clientset.Interface
	ns      string
}

var fixtures atomic.Int32

// newFixture uses the shared replicas unless it is given servers.
func newFixture(t *testing.T, servers ...*harness.Berth) *fixture {
	t.Helper()
	if servers == nil {
		servers = replicas
		for _, server := range servers {
			server.ShowLogOnFailure(t)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
	t.Cleanup(cancel)
	f := &fixture{t: t, ctx: ctx, servers: servers, ns: fmt.Sprintf("t%d", fixtures.Add(1))}
	for _, server := range servers {
		f.clients = append(f.clients, clientset.NewForConfigOrDie(server.Config))
	}
	f.BerthV1alpha1Interface = f.via(0)
	return f
}

// in returns the same fixture for a subtest.
func (f *fixture) in(t *testing.T) *fixture {
	sub := *f
	sub.t = t
	return &sub
}

// via spreads numbered requests over the replicas.
func (f *fixture) via(i int) typed.BerthV1alpha1Interface {
	return f.clients[i%len(f.clients)].BerthV1alpha1()
}

func (f *fixture) own(name string) string { return f.ns + "-" + name }

// expand puts the namespace in place of each NS in a manifest, path or argument.
func (f *fixture) expand(text string) string { return strings.ReplaceAll(text, "NS", f.ns) }

func (f *fixture) tryKubectl(stdin string, args ...string) harness.Result {
	f.t.Helper()
	expanded := []string{"--namespace", f.ns}
	for _, arg := range args {
		expanded = append(expanded, f.expand(arg))
	}
	return f.servers[0].TryKubectl(f.t, f.expand(stdin), expanded...)
}

func (f *fixture) kubectl(stdin string, args ...string) string {
	f.t.Helper()
	result := f.tryKubectl(stdin, args...)
	if result.Code != 0 || result.Stderr != "" {
		f.t.Fatalf("kubectl %v: exit code %d\n%s%s", args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (f *fixture) must(_ any, err error) {
	f.t.Helper()
	harness.Must(f.t, err)
}

func (f *fixture) contains(text string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, f.expand(part)) {
			f.t.Errorf("%q is missing from:\n%.4000s", f.expand(part), text)
		}
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// each runs count calls, 64 at a time.
func (f *fixture) each(count int, call func(i int) error) {
	f.t.Helper()
	var group errgroup.Group
	group.SetLimit(64)
	for i := range count {
		group.Go(func() error { return call(i) })
	}
	harness.Must(f.t, group.Wait())
}

func errorOf(_ any, err error) error { return err }

// causes returns the types of a conflict's causes, each after its field if it has one.
func causes(err error) []string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsConflict(err) {
		return []string{fmt.Sprintf("no conflict: %v", err)}
	}
	var found []string
	for _, cause := range status.ErrStatus.Details.Causes {
		found = append(found, strings.TrimSpace(cause.Field+" "+string(cause.Type)))
	}
	return found
}

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (f *fixture) aHost(name, cpus string, taints ...api.Taint) *api.Host {
	return &api.Host{ObjectMeta: named(f.own(name)), Spec: api.HostSpec{Allocatable: cpu(cpus), Taints: taints}}
}

func aPod(name, cpus string, claims ...string) *api.Pod {
	return &api.Pod{ObjectMeta: named(name), Spec: api.PodSpec{Requests: cpu(cpus), Claims: claims}}
}

func (f *fixture) aBinding(pod, host string) *api.Binding {
	return &api.Binding{ObjectMeta: named(pod), Target: corev1.ObjectReference{Name: f.own(host)}}
}

// aSet takes pods and their hosts in turn.
func (f *fixture) aSet(name string, podsAndHosts ...string) *api.BindingSet {
	set := &api.BindingSet{ObjectMeta: named(name)}
	for i := 0; i < len(podsAndHosts); i += 2 {
		binding := f.aBinding(podsAndHosts[i], podsAndHosts[i+1])
		set.Bindings = append(set.Bindings, api.BindingSetEntry{ObjectMeta: binding.ObjectMeta, Target: binding.Target})
	}
	return set
}

func (f *fixture) aMember(name string) *api.Member {
	return &api.Member{ObjectMeta: named(f.own(name)), Spec: api.MemberSpec{Pool: f.ns}}
}

func (f *fixture) aClaim(name string) *api.Claim {
	return &api.Claim{ObjectMeta: named(name), Spec: api.ClaimSpec{Pool: f.ns}}
}

func (f *fixture) addPool(spec api.PoolSpec) {
	f.t.Helper()
	spec.Namespaces = []string{f.ns}
	f.must(f.Pools().Create(f.ctx, &api.Pool{ObjectMeta: named(f.ns), Spec: spec}, create))
}

func (f *fixture) add(objects ...any) {
	f.t.Helper()
	for _, object := range objects {
		harness.Must(f.t, f.tryAdd(object))
	}
}

func (f *fixture) tryAdd(object any) error {
	switch object := object.(type) {
	case *api.Host:
		return errorOf(f.Hosts().Create(f.ctx, object, create))
	case *api.Pod:
		return errorOf(f.Pods(f.ns).Create(f.ctx, object, create))
	case *api.Member:
		return errorOf(f.Members().Create(f.ctx, object, create))
	case *api.Claim:
		return errorOf(f.Claims(f.ns).Create(f.ctx, object, create))
	case *api.Binding:
		return errorOf(f.Bindings(f.ns).Create(f.ctx, object, create))
	default:
		return errorOf(f.BindingSets(f.ns).Create(f.ctx, object.(*api.BindingSet), create))
	}
}

func (f *fixture) pod(name string) *api.Pod {
	f.t.Helper()
	pod, err := f.Pods(f.ns).Get(f.ctx, name, get)
	harness.Must(f.t, err)
	return pod
}

func (f *fixture) claim(name string) *api.Claim {
	f.t.Helper()
	claim, err := f.Claims(f.ns).Get(f.ctx, name, get)
	harness.Must(f.t, err)
	return claim
}

func (f *fixture) member(name string) *api.Member {
	f.t.Helper()
	member, err := f.Members().Get(f.ctx, f.own(name), get)
	harness.Must(f.t, err)
	return member
}

func (f *fixture) boundPods() []api.Pod {
	f.t.Helper()
	list, err := f.Pods(f.ns).List(f.ctx, metav1.ListOptions{FieldSelector: "status.phase=Bound"})
	harness.Must(f.t, err)
	return list.Items
}

// await waits until got returns want.
func (f *fixture) await(what string, want any, got func() any) {
	f.t.Helper()
	harness.Eventually(f.t, what, func() error {
		if diff := cmp.Diff(want, got(), cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("-want +got:\n%s", diff)
		}
		return nil
	})
}
