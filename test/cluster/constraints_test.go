package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

var prizes = map[string]race.Prize{
	"anti-affinity": race.Solitude, "devices": race.Device, "attachments": race.Attachment,
}

func TestEveryPlaceIsTakenOnceUnderTheGuard(t *testing.T) {
	for name, prize := range prizes {
		t.Run(name, func(t *testing.T) {
			expect(t, "the race", guardedSite(t).race(race.Options{Prize: prize}), race.Result{Bound: prize.Room()})
		})
	}
}

func TestNoPlaceIsTakenTwiceThroughTheExtender(t *testing.T) {
	t.Parallel()
	// It has no controllers, which would be kept busy by the volumes for the rest of the run.
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	cluster.InstallBerth(t, harness.InstallOptions{})
	for name, prize := range prizes {
		t.Run(name, func(t *testing.T) {
			// A claim that was given a device twice keeps it, and its pod waits, until a controller takes it back.
			result := race.Run(t, cluster,
				race.Options{Name: name, Prize: prize, Berth: [2]string{cluster.URL, cluster.URL}, Enough: prize.Room() / 2})
			expect(t, "what is taken twice", result.Overfilled, nil)
		})
	}
}

func labelled(app string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Labels = map[string]string{"app": app} }
}

func termFor(app, key string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, TopologyKey: key,
		NamespaceSelector: &metav1.LabelSelector{},
	}}
}

func avoiding(app string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: termFor(app, corev1.LabelHostname),
			},
		}
	}
}

func TestOneSchedulersOrderIsNotHeldAgainstIt(t *testing.T) {
	beside := func(app, key string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Spec.Affinity = &corev1.Affinity{
				PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: termFor(app, key)},
			}
		}
	}
	for name, c := range map[string]struct {
		constrain func(app, key string) func(*corev1.Pod)
		pods      int
		// With devices every other pod has a claim, and so is nominated before it is bound.
		devices bool
	}{
		"spread":               {spreadOver, 300, false},
		"affinity":             {beside, 300, false},
		"spread, with devices": {spreadOver, 60, true},
	} {
		refusals := func(t *testing.T) float64 {
			s := guardedSite(t)
			for i := range 15 {
				s.addNode(fmt.Sprint("n", i), "1", s.schedulable, func(n *corev1.Node) {
					n.Labels["zone"] = s.global(fmt.Sprint(i % 5))
				})
			}
			for i := range c.pods {
				edits := []func(*corev1.Pod){s.scheduled, labelled(s.ns), c.constrain(s.ns, "zone")}
				if c.devices && i%2 == 0 {
					edits = append(edits, s.addOwnDevice(fmt.Sprint("d", i)))
				}
				s.addPod(fmt.Sprint("p", i), "0", edits...)
			}
			const refused = `berth_guard_decisions_total{mode="enforce",result="Refused"}`
			before := s.guardMetrics()[refused]
			s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns})
			eventually(t, "the pods without a node", func() int {
				return len(must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="}))(t).Items)
			}, 0)
			return s.guardMetrics()[refused] - before
		}
		// A binding waits a second for those before it. A machine that stalls for longer causes refusals, and a guard that
		// did not wait would cause them every time.
		var counts []float64
		for len(counts) < 3 && (counts == nil || slices.Min(counts) > 3) {
			if !t.Run(name, func(t *testing.T) { counts = append(counts, refusals(t)) }) || counts == nil {
				break
			}
		}
		if counts != nil && slices.Min(counts) > 3 {
			t.Errorf("%s: %v refusals, want at most 3", name, counts)
		}
	}
}

// addOwnDevice makes a device that every node reaches, and a claim that a scheduler can allocate it to.
func (s *site) addOwnDevice(name string) func(*corev1.Pod) {
	devices, global := s.Client.ResourceV1(), metav1.ObjectMeta{Name: s.global(name)}
	driver := global.Name + ".example.com"
	must(devices.DeviceClasses().Create(s.ctx, &resourcev1.DeviceClass{
		ObjectMeta: global, Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{
			{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", driver)}},
		}},
	}, metav1.CreateOptions{}))(s.t)
	must(devices.ResourceSlices().Create(s.ctx, &resourcev1.ResourceSlice{
		ObjectMeta: global, Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, AllNodes: new(true), Pool: resourcev1.ResourcePool{Name: "p", ResourceSliceCount: 1},
			Devices: []resourcev1.Device{{Name: name}},
		},
	}, metav1.CreateOptions{}))(s.t)
	request := resourcev1.DeviceRequest{Name: "r", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: global.Name}}
	must(devices.ResourceClaims(s.ns).Create(s.ctx, &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: resourcev1.ResourceClaimSpec{
			Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{request}},
		},
	}, metav1.CreateOptions{}))(s.t)
	return func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "d", ResourceClaimName: &name}}
	}
}

func TestWhyTellsATenantOnlyWhatTheyMaySee(t *testing.T) {
	s, other := parallelSite(t), newSite(t)
	free, shunned := s.addNode("free", "2", s.schedulable), s.addNode("shunned", "2", s.schedulable)
	other.bindAround(other.addPod("secret", "0", avoiding(s.ns)).Name, shunned)
	s.addPod("web", "1", s.scheduled, labelled(s.ns))
	s.addPod("huge", "1000", s.scheduled)
	s.Admin.Kubectl(t, "create", "rolebinding", "tenant", "-n", s.ns, "--clusterrole=berth:tenant", "--user="+s.ns,
		"--user=blind-"+s.ns)
	s.Admin.Kubectl(t, "create", "role", "reader", "-n", s.ns, "--verb=get", "--resource=pods")
	s.Admin.Kubectl(t, "create", "rolebinding", "reader", "-n", s.ns, "--role=reader", "--user="+s.ns)
	tenant := s.User(t, s.ns)
	eventually(t, "the hosts", func() []string { return must(s.why(s.Admin, "web"))(t).Hosts }, []string{free})
	contains(t, fmt.Sprint(must(s.why(s.Admin, "web"))(t)), other.ns+"/secret")

	own := must(s.why(tenant, "web"))(t)
	contains(t, own.Summary, "1 PodAntiAffinityConflict")
	expect(t, "hosts, and the other pod", []bool{own.Hosts != nil, strings.Contains(fmt.Sprint(own), "secret")},
		[]bool{false, false})
	expect(t, "without the right to the pod", outcome(s.why(s.User(t, "blind-"+s.ns), "web")), "Forbidden")
	expect(t, "no pod", outcome(s.why(tenant, "none")), "NotFound")
	for _, cause := range must(s.why(tenant, "huge"))(t).Causes {
		if cause.Reason == string(api.CauseInsufficientResource) {
			expect(t, "whether a pod too large for any node may pass", cause.MayPass, false)
		}
	}

	s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusServiceUnavailable)
	s.bind("web", free)
	s.awaitState("web", "Pending Bound DeliveryError")
	contains(t, must(s.why(tenant, "web"))(t).Summary, "not yet delivered: the server is currently unable")
}

// allocate writes an allocation as a scheduler does. An empty device takes it back.
func (s *site) allocate(claim, device string) string {
	status := "status: {allocation: null}"
	if device != "" {
		status = fmt.Sprintf(
			"status: {allocation: {devices: {results: [{request: r, driver: d.example.com, pool: %s, device: %s}]}}}",
			s.ns, device)
	}
	return s.Admin.TryKubectl(s.t, "", "patch", "resourceclaim", claim, "-n", s.ns, "--subresource=status",
		"--type=merge", "--patch", status).Stderr
}

func (s *site) addDeviceClaims(names ...string) {
	for _, name := range names {
		s.apply("{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: " + name +
			"}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}")
	}
}

func TestADeviceCountsBeforeAnyWatchShowsIt(t *testing.T) {
	s := guardedSite(t)
	s.addDeviceClaims("first", "second")
	thaw := s.proxy.freeze(t, "resourceclaims")
	expect(t, "the first", s.allocate("first", "gpu"), "")
	refusal := s.allocate("second", "gpu")
	contains(t, refusal, "(Forbidden)")
	contains(t, refusal, "DeviceConflict")
	expect(t, "letting go, and the second", s.allocate("first", "")+s.allocate("second", "gpu"), "")
	thaw()
	contains(t, s.allocate("first", "gpu"), "DeviceConflict")

	eventually(t, "the reservations", func() []string { return s.stored("reservations") }, nil)
	contains(t, s.allocate("first", "gpu"), "DeviceConflict")
}

func TestAClusterWithoutDeviceAPIs(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t,
		harness.ClusterOptions{Flags: []string{"--runtime-config=resource.k8s.io/v1=false"}})
	replica := cluster.InstallBerth(t,
		harness.InstallOptions{Flags: []string{"--skip-checks=UntoleratedTaint"}}).Replicas[0]
	cluster.InstallGuard(t, "strict")
	s := newSiteOn(t, &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}})
	node := s.addNode("n", "1", withGPUTaint)
	expect(t, "a binding, past a check that is skipped", s.coreBind(s.addPod("web", "1").Name, node), "ok")
	expect(t, "another", s.coreBind(s.addPod("db", "1").Name, node), "InsufficientResource")
}
