package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func withMetadata(b *api.Binding) {
	b.Annotations, b.Labels = map[string]string{"task": "17"}, map[string]string{"tier": "front"}
}

func TestCrashBetweenCommitAndDelivery(t *testing.T) {
	s := newSite(t)
	node, deleted, cordoned := s.addNode("n", "4"), s.addNode("deleted", "4"), s.addNode("cordoned", "4")
	for _, name := range []string{"undelivered", "half-delivered", "reborn", "gone"} {
		s.addPod(name, "1")
	}
	s.bind("gone", node)
	s.awaitDelivered("gone", node)
	s.awaitHeld(deleted, "0")
	s.awaitHeld(cordoned, "0")

	faults := []*fault{
		s.proxy.hold(t, http.MethodPost, s.podPath("undelivered")),
		s.proxy.hold(t, http.MethodPatch, s.podPath("half-delivered")),
		s.proxy.hold(t, http.MethodPost, s.podPath("reborn")),
	}
	for i, name := range []string{"undelivered", "half-delivered", "reborn"} {
		s.bind(name, node, withMetadata)
		faults[i].awaitFired(t, 1)
	}
	s.crash(t, func() {
		expect(t, "the node before the restart", s.pod("undelivered").Spec.NodeName, "")
		s.deletePod("gone")
		s.deletePod("reborn")
		s.addPod("reborn", "1")
		harness.Must(t, s.core.Nodes().Delete(s.ctx, deleted, metav1.DeleteOptions{}))
		s.patchNode(cordoned, `{"spec":{"unschedulable":true}}`)
		for _, f := range faults {
			f.end()
		}
	})

	expect(t, "a node cordoned meanwhile", outcome(s.tryBind("reborn", cordoned)), "HostUnschedulable")
	expect(t, "a node deleted meanwhile", outcome(s.tryBind("reborn", deleted)), "HostNotFound")
	for _, name := range []string{"undelivered", "half-delivered"} {
		s.awaitDelivered(name, node)
		expect(t, "the metadata of "+name, s.pod(name).Annotations["task"]+" "+s.pod(name).Labels["tier"], "17 front")
	}
	s.awaitState("gone", noRecord)
	s.awaitState("reborn", noRecord)
	expect(t, "the node of the new pod", s.pod("reborn").Spec.NodeName, "")
	s.awaitFree(node, 2)
}

func TestAnotherReplicaFinishesADelivery(t *testing.T) {
	s := newSite(t)
	node := s.addNode("n", "4")
	s.addPod("web", "1")
	outage := s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusServiceUnavailable)
	s.bind("web", node)
	s.awaitState("web", "Pending Bound DeliveryError")
	first := s.replicas[0]
	first.Kill()
	defer s.WaitForBerth(t)
	defer first.Start(t)
	outage.end()
	s.berth = s.other
	s.awaitDelivered("web", node)
}

func TestNothingIsDecidedBeforeThePodsAreRead(t *testing.T) {
	s := newSite(t)
	node := s.addNode("n", "1")
	s.addPod("there", "1", func(p *corev1.Pod) { p.Spec.NodeName = node })
	s.addPod("web", "1")
	s.awaitHeld(node, "1")
	replica := s.replicas[0]
	replica.Kill()
	slow := s.proxy.hold(t, http.MethodGet, "/api/v1/pods")
	replica.Launch(t)
	defer s.WaitForBerth(t)
	defer replica.WaitReady(t)
	defer slow.end()

	slow.awaitFired(t, 1)
	harness.Eventually(t, "the replica to be ready but for the cluster", func() error {
		const waiting = "exclude=cluster&exclude=ledger&exclude=started&exclude=commits"
		return errors.Join(harness.Probe(replica.Config, "/readyz?"+waiting), harness.Probe(replica.Config, "/apis"))
	})
	harness.Must(t, harness.Probe(replica.Config, "/readyz/front-proxy"))
	contains(t, fmt.Sprint(harness.Probe(replica.Config, "/readyz")), "[-]cluster failed")
	expect(t, "a binding", outcome(s.tryBind("web", node)), "ServiceUnavailable")
	slow.end()
	replica.WaitReady(t)
	expect(t, "a binding", outcome(s.tryBind("web", node)), "InsufficientResource")
}

func TestANormalDeliveryIsOneCall(t *testing.T) {
	s := newSite(t)
	node := s.addNode("n", "100")
	var pairs []string
	for i := range 50 {
		pairs = append(pairs, s.addPod(fmt.Sprint("p", i), "1").Name, node)
	}
	// Watches keep their order, so a replica that counts this pod has seen all the others.
	s.addPod("last", "1", func(p *corev1.Pod) { p.Spec.NodeName = node })
	s.awaitFree(node, 99)
	// On a slow machine the other replica would step in, and send some deliveries a second time.
	s.replicas[1].Pause()
	defer s.replicas[1].Resume()
	must(s.berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "own"}}, metav1.CreateOptions{}))(t)

	gets, patches := s.proxy.count(t, http.MethodGet, s.podPath("")), s.proxy.count(t, http.MethodPatch, s.podPath(""))
	posts := s.proxy.count(t, http.MethodPost, "/api/v1/namespaces/"+s.ns+"/")
	s.bind("own", node)
	must(s.berth.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeAtomic, pairs...), metav1.CreateOptions{}))(t)
	for i := range 50 {
		s.awaitState(fmt.Sprint("p", i), delivered)
	}
	expect(t, "GETs, PATCHes and POSTs", []int64{gets.fired.Load(), patches.fired.Load(), posts.fired.Load()},
		[]int64{0, 0, 50})

}

func TestDeliveryMetrics(t *testing.T) {
	s := newSite(t)
	const (
		delivered = `berth_deliveries_total{result="delivered"}`
		released  = `berth_deliveries_total{result="released"}`
		lags      = "berth_delivery_lag_seconds_count"
	)
	const retried, pending = `berth_deliveries_total{result="retried"}`, "berth_deliveries_pending"
	// Either replica may finish a delivery.
	total := func() harness.Metrics {
		sum := s.replicas[0].Metrics(t)
		for series, value := range s.replicas[1].Metrics(t) {
			sum[series] += value
		}
		return sum
	}
	eventually(t, "the earlier tests' deliveries", func() float64 { return total()[pending] }, 0)
	before := total()
	before.MustCoverAlerts(t, "berth-delivery")
	growth := func() []float64 {
		now := total()
		return []float64{
			now[pending], now[delivered] - before[delivered], now[released] - before[released], now[lags] - before[lags],
			min(1, now[retried]-before[retried]),
		}
	}

	node := s.addNode("n", "2")
	outage := s.proxy.answer(t, http.MethodPost, s.podPath(""), http.StatusServiceUnavailable)
	for _, name := range []string{"late", "gone"} {
		s.bind(s.addPod(name, "1").Name, node)
	}
	eventually(t, "pending, delivered, released, lags and any retries", growth, []float64{4, 0, 0, 0, 1})
	s.deletePod("gone")
	outage.end()
	eventually(t, "pending, delivered, released, lags and any retries", growth, []float64{0, 1, 1, 1, 1})
}

func TestPodRecreatedBeforeDelivery(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "1")
	s.addPod("web", "1")
	delayed, land := s.proxy.delay(t, http.MethodPost, s.podPath("web"))
	s.bind("web", node)
	delayed.awaitFired(t, 1)
	s.deletePod("web")
	reborn := s.addPod("web", "1")
	expect(t, "the late delivery", land(), http.StatusConflict)
	delayed.end()

	s.awaitState("web", noRecord)
	expect(t, "the node of the new pod", s.pod("web").Spec.NodeName, "")
	s.awaitFree(node, 1)
	s.bind("web", node)
	s.awaitDelivered("web", node)
	expect(t, "the record's pod", s.record("web").Status.ClusterPod.UID, reborn.UID)
}

func TestPodBoundElsewhereBeforeDelivery(t *testing.T) {
	s := parallelSite(t)
	ours, theirs := s.addNode("ours", "2"), s.addNode("theirs", "2")
	s.addPod("web", "1")
	held := s.proxy.hold(t, http.MethodPost, s.podPath("web"))
	s.bind("web", ours, withMetadata)
	held.awaitFired(t, 1)
	s.bindAround("web", theirs)
	version := s.pod("web").ResourceVersion
	held.end()

	s.awaitState("web", "Released Failed HostMismatch")
	expect(t, "the reason", s.record("web").Status.Reason, api.ReasonHostMismatch)
	expect(t, "the pod's version", s.pod("web").ResourceVersion, version)
	s.awaitFree(ours, 2)
	s.awaitFree(theirs, 1)
}

func TestAdmissionDeniesADelivery(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "1")
	s.addPod("denied", "1")
	lift := s.denyBindings()
	s.bind("denied", node, withMetadata)

	s.awaitState("denied", "Released Failed DeliveryRefused")
	contains(t, s.record("denied").Status.Message, denial)
	expect(t, "labels", s.pod("denied").Labels, nil)
	s.awaitEvent("denied", api.ReasonDeliveryRefused)
	s.awaitFree(node, 1)

	lift()
	expect(t, "a new binding", s.bind("denied", node).Result, api.ResultBound)
	s.awaitDelivered("denied", node)
}

func TestADeliveryCannotLandAfterItsRelease(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "1")
	s.addPod("web", "1")
	delayed, land := s.proxy.delay(t, http.MethodPost, s.podPath("web"))
	s.bind("web", node)
	delayed.awaitFired(t, 1)
	fence := s.proxy.hold(t, http.MethodPatch, s.podPath("web"))
	s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusForbidden)

	fence.awaitFired(t, 1)
	s.addPod("next", "1")
	expect(t, "another pod during the release", outcome(s.tryBind("next", node)), "InsufficientResource")
	expect(t, "the same pod during the release", outcome(s.tryBind("web", node)), "ReleasePending")
	fence.end()
	s.awaitState("web", "Released Failed DeliveryRefused")
	expect(t, "the late delivery", land(), http.StatusConflict)
	expect(t, "the node", s.pod("web").Spec.NodeName, "")
	s.awaitFree(node, 1)
}

func TestADeliveryThatLandsDuringItsReleaseCounts(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "2")
	s.addPod("web", "1")
	delayed, land := s.proxy.delay(t, http.MethodPost, s.podPath("web"))
	s.bind("web", node)
	delayed.awaitFired(t, 1)
	fence := s.proxy.hold(t, http.MethodPatch, s.podPath("web"))
	s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusForbidden)

	fence.awaitFired(t, 1)
	expect(t, "the late delivery", land(), http.StatusCreated)
	fence.end()
	s.awaitDelivered("web", node)
	s.awaitFree(node, 1)
}

// One replica's delivery hangs. The other takes the record over and releases it, and then delivers a new one.
func TestALateDeliveryLeavesALaterBindingsMetadataAlone(t *testing.T) {
	s := newSite(t)
	node := s.addNode("n", "1")
	s.addPod("web", "1")
	held := s.proxy.hold(t, http.MethodPost, s.podPath("web"))
	s.bind("web", node, withMetadata)
	held.awaitFired(t, 1)
	refusal := s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusForbidden)
	held.retire()
	s.awaitState("web", "Released Failed DeliveryRefused")
	refusal.end()

	later := aBinding("web", node, func(b *api.Binding) { b.Annotations = map[string]string{"task": "18"} })
	must(s.other.Bindings(s.ns).Create(s.ctx, later, metav1.CreateOptions{}))(t)
	s.awaitDelivered("web", node)
	reads, patches := s.proxy.count(t, http.MethodGet, s.podPath("web")), s.proxy.count(t, http.MethodPatch,
		s.podPath("web"))
	held.end()
	reads.awaitFired(t, 1)
	// A replica runs one errand for a pod at a time, so the late one is over when the first replica updates the record.
	s.replicas[1].Pause()
	defer s.replicas[1].Resume()
	s.patchPod("web", `{"status":{"phase":"Running"}}`, "status")
	s.awaitState("web", "Delivered Running Synced")
	expect(t, "patches", patches.fired.Load(), 0)
	expect(t, "annotations", s.pod("web").Annotations, later.Annotations)
}

func TestDeliverySurvivesALostReplyAndAChangedPod(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "2")
	s.addPod("lost", "1")
	s.addPod("changed", "1")

	lost := s.proxy.loseReplies(t, http.MethodPost, s.podPath("lost"))
	s.bind("lost", node, withMetadata)
	s.awaitDelivered("lost", node)
	lost.awaitFired(t, 1)
	expect(t, "labels", s.pod("lost").Labels, map[string]string{"tier": "front"})
	expect(t, "a retry", s.bind("lost", node, withMetadata).Result, api.ResultAlreadyBound)

	held := s.proxy.hold(t, http.MethodPost, s.podPath("changed"))
	s.bind("changed", node)
	held.awaitFired(t, 1)
	s.patchPod("changed", `{"metadata":{"labels":{"edited":"yes"}}}`)
	held.end()
	s.awaitDelivered("changed", node)
}

func TestPodResizedBeforeDelivery(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "5")
	for name, cpu := range map[string]string{"grown": "4", "shrunk": "1"} {
		s.addPod(name, "2")
		held := s.proxy.hold(t, http.MethodPost, s.podPath(name))
		s.bind(name, node)
		held.awaitFired(t, 1)
		resize := `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"` + cpu + `"}}}]}}`
		must(s.core.Pods(s.ns).Patch(s.ctx, name, types.StrategicMergePatchType, []byte(resize), metav1.PatchOptions{},
			"resize"))(t)
		held.end()
	}

	s.awaitDelivered("shrunk", node)
	s.awaitState("grown", "Released Failed PodResized")
	contains(t, s.record("grown").Status.Message, "4 of cpu, and the binding holds 2")
	expect(t, "the node", s.pod("grown").Spec.NodeName, "")
	s.awaitOutcome("grown", node, "ok")
	s.bind("grown", node)
	s.awaitDelivered("grown", node)
}

func TestADeliveryIsNotRetriedForEverOn500(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "1")
	s.addPod("web", "1")
	broken := s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusInternalServerError)
	s.bind("web", node)
	s.awaitState("web", "Released Failed DeliveryRefused")
	broken.awaitFired(t, 3)
	s.awaitFree(node, 1)
}

func TestBrokenGang(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "4")
	for _, name := range []string{"first", "denied", "slow"} {
		s.addPod(name, "1")
	}
	s.denyBindings()
	held := s.proxy.hold(t, http.MethodPost, s.podPath("denied"))
	delayed, land := s.proxy.delay(t, http.MethodPost, s.podPath("slow"))
	must(s.berth.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeAtomic, "first", node, "denied", node, "slow", node),
		metav1.CreateOptions{}))(t)
	s.awaitDelivered("first", node)
	held.awaitFired(t, 1)
	delayed.awaitFired(t, 1)
	held.end()

	s.awaitState("denied", "Released Failed DeliveryRefused")
	s.awaitState("slow", "Released Failed GangBroken")
	s.awaitState("first", delivered+" (gang broken)")
	s.awaitEvent("first", api.ReasonGangBroken)
	expect(t, "the late delivery", land(), http.StatusConflict)
	s.awaitFree(node, 3)
}
