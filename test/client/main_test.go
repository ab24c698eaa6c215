// Package client_test tries the scheduling helper, the example scheduler, the kubectl plugin, the
// example alerts and the manual against a real standalone server.
package client_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/test/internal/harness"
)

var (
	shared *harness.Berth
	worlds atomic.Int64
	create metav1.CreateOptions
)

func TestMain(m *testing.M) {
	// The tests mostly wait for leases and timeouts. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(harness.Run(func(t harness.T) int {
		harness.Build(t, "./cmd/kubectl-berth")
		shared = harness.StartBerth(t, harness.BerthOptions{})
		return m.Run()
	}))
}

// world is one test's share of a server. Its name is that of its namespace and its pool, and
// starts the names of its hosts and members.
type world struct {
	t      *testing.T
	ctx    context.Context
	name   string
	server *harness.Berth
	api    typed.BerthV1alpha1Interface
	client *scheduling.Client
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	shared.ShowLogOnFailure(t)
	return worldOn(t, shared)
}

func worldOn(t *testing.T, server *harness.Berth) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	t.Cleanup(cancel)
	berth := clientset.NewForConfigOrDie(server.Config)
	return &world{
		t: t, ctx: ctx, name: fmt.Sprintf("w%03d", worlds.Add(1)), server: server, api: berth.BerthV1alpha1(),
		client: scheduling.New(berth),
	}
}

func cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func edited[T any](object *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(object)
	}
	return object
}

func (w *world) host(suffix, cpu string, edits ...func(*v1alpha1.Host)) string {
	w.t.Helper()
	host, err := w.api.Hosts().Create(w.ctx, edited(&v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Name: w.name + "-" + suffix, Labels: map[string]string{"world": w.name}},
		Spec:       v1alpha1.HostSpec{Allocatable: cpus(cpu)},
	}, edits), create)
	harness.Must(w.t, err)
	return host.Name
}

func tainted(host *v1alpha1.Host) {
	host.Spec.Taints = []v1alpha1.Taint{{Key: "gpu", Effect: v1alpha1.TaintEffectNoSchedule}}
}

func (w *world) pod(name, cpu string, edits ...func(*v1alpha1.Pod)) *v1alpha1.Pod {
	w.t.Helper()
	pod, err := w.api.Pods(w.name).Create(w.ctx, edited(&v1alpha1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.PodSpec{Requests: cpus(cpu)},
	}, edits), create)
	harness.Must(w.t, err)
	return pod
}

func (w *world) storedPod(name string) *v1alpha1.Pod {
	w.t.Helper()
	pod, err := w.api.Pods(w.name).Get(w.ctx, name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return pod
}

func (w *world) binding(pod, host string) *v1alpha1.Binding {
	return &v1alpha1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: pod}, Target: corev1.ObjectReference{Name: host},
	}
}

func (w *world) pool(edits ...func(*v1alpha1.Pool)) {
	w.t.Helper()
	_, err := w.api.Pools().Create(w.ctx, edited(&v1alpha1.Pool{
		ObjectMeta: metav1.ObjectMeta{Name: w.name, Labels: map[string]string{"world": w.name}},
		Spec:       v1alpha1.PoolSpec{Namespaces: []string{w.name}, ReclaimPolicy: v1alpha1.ReclaimReuse},
	}, edits), create)
	harness.Must(w.t, err)
}

func (w *world) member(suffix string, edits ...func(*v1alpha1.Member)) string {
	w.t.Helper()
	member, err := w.api.Members().Create(w.ctx, edited(&v1alpha1.Member{
		ObjectMeta: metav1.ObjectMeta{Name: w.name + "-" + suffix}, Spec: v1alpha1.MemberSpec{Pool: w.name},
	}, edits), create)
	harness.Must(w.t, err)
	return member.Name
}

func (w *world) storedMember(name string) *v1alpha1.Member {
	w.t.Helper()
	member, err := w.api.Members().Get(w.ctx, name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return member
}

// claim describes a claim without creating it.
func (w *world) claim(name string, edits ...func(*v1alpha1.Claim)) *v1alpha1.Claim {
	return edited(&v1alpha1.Claim{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: name}, Spec: v1alpha1.ClaimSpec{Pool: w.name},
	}, edits)
}

func leased(d time.Duration) func(*v1alpha1.Claim) {
	return func(claim *v1alpha1.Claim) { claim.Spec.LeaseDuration = &metav1.Duration{Duration: d} }
}

func (w *world) acquire(claim *v1alpha1.Claim) *v1alpha1.Claim {
	w.t.Helper()
	bound, err := w.client.Acquire(w.ctx, claim, scheduling.AcquireOptions{})
	harness.Must(w.t, err)
	return bound
}

func (w *world) claims() []v1alpha1.Claim {
	w.t.Helper()
	list, err := w.api.Claims(w.name).List(w.ctx, metav1.ListOptions{})
	harness.Must(w.t, err)
	return list.Items
}

func (w *world) awaitNoClaims() {
	w.t.Helper()
	w.until("the claims to go", func() bool { return len(w.claims()) == 0 })
}

// awaitLeaseOutlived waits until the only claim was renewed after its first lease would have ended.
func (w *world) awaitLeaseOutlived() {
	w.t.Helper()
	w.until("the claim to outlive its lease", func() bool {
		claims := w.claims()
		return len(claims) == 1 &&
			claims[0].Status.RenewTime.Sub(claims[0].CreationTimestamp.Time) > claims[0].Spec.LeaseDuration.Duration+time.Second
	})
}

func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	harness.Eventually(w.t, what, func() error {
		if !done() {
			return fmt.Errorf("not yet")
		}
		return nil
	})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
