package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// The subtests need a cluster of their own, and share it.
func TestAClusterAsItComes(t *testing.T) {
	t.Parallel()
	const noDevices = "--runtime-config=resource.k8s.io/v1=false"
	p := &plane{Cluster: harness.StartCluster(t, harness.ClusterOptions{Flags: []string{noDevices}})}
	p.proxy = startProxy(t, p.Cluster)
	p.proxy.forward = backdated{next: p.proxy.forward}
	p.replicas = p.InstallBerth(t, harness.InstallOptions{Replicas: 2, Through: p.proxy.url}).Replicas
	p.StartControllers(t, []string{"resourcequota"})
	p.Admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/preemption"))
	for name, test := range map[string]func(*site){
		"quotas are enforced":                    (*site).testQuota,
		"a mutating policy applies":              (*site).testMutatingPolicy,
		"clocks that are ahead end no delivery":  (*site).testClocksAhead,
		"a delivery that waited is judged again": (*site).testLateDelivery,
	} {
		t.Run(name, func(t *testing.T) { test(newSiteOn(t, p)) })
	}

	t.Run("an outage of kube-apiserver costs no lease", func(t *testing.T) {
		s := newSiteOn(t, p)
		s.apply(`{apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: SITE}, spec: {namespaces: [SITE]}}
---
{apiVersion: berth.dev/v1alpha1, kind: Member, metadata: {name: SITE}, spec: {pool: SITE}}
---
{apiVersion: berth.dev/v1alpha1, kind: Claim, metadata: {name: job}, spec: {pool: SITE, leaseDuration: 10s}}`)
		p.APIServer.Pause()
		time.Sleep(12 * time.Second)
		p.APIServer.Resume()
		claims := s.as(s.Admin).Claims(s.ns)
		expect(t, "the renewal", outcome(claims.Renew(s.ctx, "job", &api.ClaimRenewal{}, metav1.CreateOptions{})), "ok")
		eventually(t, "the claim of a holder that has then stopped", func() api.ClaimPhase {
			return must(claims.Get(s.ctx, "job", metav1.GetOptions{}))(t).Status.Phase
		}, api.ClaimExpired)
	})

	t.Run("an API that appears later is followed", func(t *testing.T) {
		p.APIServer.Kill()
		p.APIServer.Args = slices.DeleteFunc(p.APIServer.Args, func(arg string) bool { return arg == noDevices })
		p.APIServer.Start(t)
		p.WaitForBerth(t)
		s := newSiteOn(t, p)
		s.addDeviceClaims("first", "second")
		expect(t, "an allocation that only a watch shows", s.allocate("first", "gpu"), "")
		p.InstallGuard(t, "enforce")
		eventually(t, "a second allocation of the device to be refused", func() bool {
			refusal := s.allocate("second", "gpu")
			return strings.Contains(refusal+s.allocate("second", ""), "DeviceConflict")
		}, true)
	})
}

// clockLead is how far the replicas' clocks are ahead of the cluster's.
const clockLead = time.Hour

type backdated struct {
	http.ResponseWriter
	next http.Handler
}

func (b backdated) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.next.ServeHTTP(backdated{ResponseWriter: w}, r)
}

func (b backdated) WriteHeader(code int) {
	b.Header().Set("Date", time.Now().Add(-clockLead).UTC().Format(http.TimeFormat))
	b.ResponseWriter.WriteHeader(code)
}

func (b backdated) Unwrap() http.ResponseWriter { return b.ResponseWriter }

func (s *site) testQuota() {
	t, berth := s.t, s.as(s.Admin)
	s.apply(`{apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: SITE}, spec: {namespaces: [SITE]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q},
 spec: {hard: {count/claims.berth.dev: "3", count/pods.berth.dev: "1"}}}`)
	claim := func(name string, whenEmpty api.WhenEmpty, options metav1.CreateOptions) string {
		return outcome(berth.Claims(s.ns).Create(s.ctx, &api.Claim{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: api.ClaimSpec{Pool: s.ns, WhenEmpty: whenEmpty},
		}, options))
	}
	set := func(name string, size int, options metav1.CreateOptions) string {
		set := &api.ClaimSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Claims: make([]api.ClaimSetEntry, size)}
		for i := range size {
			set.Claims[i].Name, set.Claims[i].Spec.Pool = fmt.Sprint(name, i), s.ns
		}
		return outcome(berth.ClaimSets(s.ns).Create(s.ctx, set, options))
	}
	// The replica that kube-apiserver talks to must have seen the quota's status.
	eventually(t, "dry runs of sets", func() []string { return []string{set("s", 3, dryRun), set("s", 4, dryRun)} },
		[]string{"ok", "Forbidden"})

	var create metav1.CreateOptions
	for range 5 {
		expect(t, "a refusal, which uses up nothing", claim("refused", api.WhenEmptyRefuse, create), "NoMemberAvailable")
	}
	var retries sync.WaitGroup
	outcomes := make([]string, 8)
	for i := range outcomes {
		retries.Go(func() { outcomes[i] = set("s", 2, create) })
	}
	retries.Wait()
	expect(t, "a set that is sent many times at once", slices.Compact(outcomes), []string{"ok"})
	expect(t, "a set for which there is too little left", set("t", 2, create), "Forbidden")
	expect(t, "claims", []string{claim("a", "", create), claim("b", "", create), claim("c", "", create)},
		[]string{"ok", "Forbidden", "Forbidden"})
	expect(t, "the stored claims", len(must(berth.Claims(s.ns).List(s.ctx, metav1.ListOptions{}))(t).Items), 3)
	s.Admin.Kubectl(t, "delete", "bclaim", "a", "--namespace="+s.ns)
	eventually(t, "a claim after a release", func() string { return claim("b", "", create) }, "ok")

	pod := func(name string) string {
		return outcome(berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, create))
	}
	expect(t, "pods", []string{pod("a"), pod("b")}, []string{"ok", "Forbidden"})
}

func (s *site) testMutatingPolicy() {
	s.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: SITE}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: SITE}}
    resourceRules: [{apiGroups: [berth.dev], apiVersions: ["*"], operations: [CREATE], resources: [pods]}]
  reinvocationPolicy: Never
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "add", path: "/metadata/labels", value: {"team": "a"}}]'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: SITE}
spec: {policyName: SITE}`)
	eventually(s.t, "the label", func() string {
		pod, err := s.berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, dryRun)
		return outcome(pod, err) + " " + pod.Labels["team"]
	}, "ok a")
}

// awaitVictim commits a binding of the pod "web" that waits for a victim to go.
func (s *site) awaitVictim(edits ...func(*corev1.Pod)) (node string) {
	node = s.addNode("n", "1", func(n *corev1.Node) { n.Labels["disk"] = "ssd" })
	s.bind(s.addPod("victim", "1").Name, node)
	s.awaitDelivered("victim", node)
	s.addPod("web", "1", append(edits, s.addPriority(10))...)
	eventually(s.t, "the preemption", func() string { return outcome(s.tryBind("web", node, evicting("victim"))) }, "ok")
	s.awaitTerminating("victim")
	return node
}

func (s *site) testClocksAhead() {
	node := s.awaitVictim()
	if age := time.Since(s.record("web").CreationTimestamp.Time); age < clockLead-time.Minute {
		s.t.Errorf("the record is %v old by the replica's clock, which is %v ahead", age, clockLead)
	}
	s.deletePod("victim")
	s.awaitDelivered("web", node)
}

func (s *site) testLateDelivery() {
	for name, change := range map[string][]string{
		"relabelled": {`{"metadata":{"labels":{"disk":"hdd"}}}`},
		"shrunk":     {`{"status":{"allocatable":{"cpu":"500m"}}}`, "status"},
	} {
		s.t.Run(name, func(t *testing.T) {
			s := newSiteOn(t, s.plane)
			node := s.awaitVictim(func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "ssd"} })
			s.patchNode(node, change[0], change[1:]...)
			s.deletePod("victim")
			s.awaitState("web", "Released Failed HostChanged")
			expect(t, "the pod's node", s.pod("web").Spec.NodeName, "")
		})
	}
}
