package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func served(status *api.BindingStatus) string {
	return fmt.Sprint(status.StaticBindings, status.DynamicProvisions)
}

func TestVolumeTimesOut(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node := s.addNode("n", "1")
	s.addUser("web", dynamic)
	s.bind("web", node)
	s.awaitState("web", waiting)
	s.awaitState("web", "Released Failed VolumeBindingTimeout")
	expect(t, "the node", s.pod("web").Spec.NodeName, "")
	s.awaitFree(node, 1)
}

func TestStaticAndDynamicVolumes(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node, far := s.addNode("n", "8"), s.addNode("far", "8")
	s.addVolume("tiny", "1Gi", node)
	s.addVolume("far", "2Gi", far)
	large, snug := s.addVolume("large", "9Gi", node), s.addVolume("snug", "3Gi", node)
	s.addPod("none", "1")
	s.addUser("static", local)
	s.addUser("dynamic", dynamic)
	s.addClaim("a", local)
	s.addClaim("b", dynamic)
	s.addPod("both", "1", mounting("a", "b"))
	eventually(t, "berth to see the last volume", func() bool {
		binding, err := s.berth.Bindings(s.ns).Create(s.ctx, aBinding("static", node), dryRun)
		return err == nil && binding.Status.StaticBindings[0].Member == snug
	}, true)
	expect(t, "the claimRef after a dry run", s.volume(snug).Spec.ClaimRef, nil)

	expect(t, "dynamic", served(s.bind("dynamic", node)), "[] [{dynamic }]")
	s.awaitState("dynamic", waiting)
	expect(t, "none", served(s.bind("none", node)), "[] []")
	expect(t, "static", served(s.bind("static", node)), "[{static "+snug+"}] []")
	expect(t, "both", served(s.bind("both", node)), "[{a "+large+"}] [{b }]")
	s.awaitDelivered("none", node)
	s.awaitDelivered("static", node)
	expect(t, "the static claim's volume", s.claim("static").Spec.VolumeName, snug)
	s.awaitState("both", waiting)
	expect(t, "the nodes of pods that wait", s.pod("dynamic").Spec.NodeName+s.pod("both").Spec.NodeName, "")

	made := []string{s.provision("dynamic"), s.provision("b"), large}
	s.awaitDelivered("dynamic", node)
	s.awaitDelivered("both", node)
	expect(t, "the volumes",
		[]string{s.claim("dynamic").Spec.VolumeName, s.claim("b").Spec.VolumeName, s.claim("a").Spec.VolumeName}, made)
}

func TestEphemeralAndSharedClaims(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node, far := s.addNode("n", "8"), s.addNode("far", "8")
	s.addVolume("far", "2Gi", far)
	first, second := s.addVolume("first", "2Gi", node), s.addVolume("second", "3Gi", node)
	s.addUser("one", local)
	s.addPod("two", "1", mounting("one"))
	s.addPod("job", "1", func(p *corev1.Pod) {
		source := &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: s.claimSpec(local)},
		}
		p.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: source}}}
	})

	held := s.proxy.hold(t, http.MethodPatch, volumePath(first))
	s.awaitOutcome("one", node, "ok")
	s.bind("one", node)
	held.awaitFired(t, 1)
	expect(t, "the second user on another node", outcome(s.tryBind("two", far)), "NoMemberAvailable")
	expect(t, "the second user", served(s.bind("two", node)), "[{one "+first+"}] []")
	s.awaitOutcome("job", node, "ok")
	expect(t, "the ephemeral claim", served(s.bind("job", node)), "[{job-scratch "+second+"}] []")
	held.end()
	for _, name := range []string{"one", "two", "job"} {
		s.awaitDelivered(name, node)
	}
}

func TestEveryVolumeCauseIsReported(t *testing.T) {
	s := parallelSite(t)
	s.addClasses(corev1.TopologySelectorTerm{
		MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: "zone", Values: []string{"a"}}},
	})
	node, far := s.addNode("n", "2"), s.addNode("far", "8")
	single := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
	pv := s.addVolume("far", "2Gi", far, func(pv *corev1.PersistentVolume) { pv.Spec.AccessModes = single })
	s.addClaim("single", local, func(c *corev1.PersistentVolumeClaim) {
		c.Spec.VolumeName, c.Spec.AccessModes = pv, single
	})
	s.addClaim("immediate", "no-such-class")
	s.addClaim("ending", local, func(c *corev1.PersistentVolumeClaim) { c.Finalizers = []string{"example.com/keep"} })
	harness.Must(t, s.core.PersistentVolumeClaims(s.ns).Delete(s.ctx, "ending", metav1.DeleteOptions{}))
	s.addClaim("out-of-zone", dynamic)
	s.addPod("user", "1", mounting("single"))
	s.bindAround("user", far)
	s.addPod("web", "3", mounting("missing", "single", "immediate", "ending", "out-of-zone"))

	const all = "InsufficientResource ClaimNotFound ClaimInUse ClaimHostMismatch UnboundImmediateClaim ClaimUnusable " +
		"NoMemberAvailable"
	s.awaitOutcome("web", node, all)
	expect(t, "the causes", outcome(s.tryBind("web", node)), all)

	s.addPod("next", "1", mounting("single"))
	expect(t, "a second user", outcome(s.tryBind("next", far)), "ClaimInUse")
	s.deletePod("user")
	s.awaitOutcome("next", far, "ok")
}

func TestAPodThatDoesNotFitLeavesItsVolumeAlone(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node := s.addNode("n", "1")
	pv := s.addVolume("only", "2Gi", node)
	s.addClaim("a", local)
	s.addClaim("b", dynamic)
	s.addPod("big", "2", mounting("a", "b"))
	writes := s.proxy.count(t, http.MethodPatch, "/api/v1/namespaces/"+s.ns+"/persistentvolumeclaims/")
	s.awaitOutcome("big", node, "InsufficientResource")
	expect(t, "the causes", outcome(s.tryBind("big", node)), "InsufficientResource")

	s.addUser("small", local)
	expect(t, "the next pod", served(s.bind("small", node)), "[{small "+pv+"}] []")
	s.awaitDelivered("small", node)
	expect(t, "the claims' volumes and nodes",
		s.claim("a").Spec.VolumeName+s.claim("b").Annotations[volume.AnnSelectedNode], "")
	expect(t, "writes to claims", writes.fired.Load(), 0)
}

func TestRacingPodsNeverShareAVolume(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	const volumes, pods = 8, 24
	node := s.addNode("n", "100")
	var fill []string
	for i := range pods {
		s.addUser(fmt.Sprint("p", i), local)
		if i < volumes {
			s.addVolume(fmt.Sprint("v", i), "2Gi", node)
			fill = append(fill, fmt.Sprint("p", i), node)
		}
	}
	replicas := []typed.BerthV1alpha1Interface{s.berth, s.other}
	for _, replica := range replicas {
		eventually(t, "a replica to see every volume", func() string {
			return outcome(replica.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeAtomic, fill...), dryRun))
		}, "ok")
	}

	replies, errs := make([]*api.Binding, pods), make([]error, pods)
	var racing sync.WaitGroup
	for i := range pods {
		racing.Go(func() {
			replies[i], errs[i] = replicas[i%2].Bindings(s.ns).Create(s.ctx, aBinding(fmt.Sprint("p", i), node),
				metav1.CreateOptions{})
		})
	}
	racing.Wait()
	outcomes, given := map[string]int{}, map[string]bool{}
	for i, reply := range replies {
		if outcomes[outcome(reply, errs[i])]++; errs[i] == nil {
			pv := reply.Status.StaticBindings[0].Member
			given[pv] = true
			s.awaitDelivered(reply.Name, node)
			expect(t, "the volume of "+reply.Name, s.claim(reply.Name).Spec.VolumeName, pv)
		}
	}
	expect(t, "the outcomes", outcomes, map[string]int{"ok": volumes, "NoMemberAvailable": pods - volumes})
	expect(t, "the distinct volumes", len(given), volumes)
}

func TestAGangReservesAllOrNoneAndSurvivesARestart(t *testing.T) {
	s := newSite(t)
	s.addClasses()
	var pairs, nodes, pvs []string
	for i := range 3 {
		nodes = append(nodes, s.addNode(fmt.Sprint("n", i), "1"))
		pairs = append(pairs, s.addUser(fmt.Sprint("w", i), local).Name, nodes[i])
	}
	pvs = append(pvs, s.addVolume("v0", "2Gi", nodes[0]), s.addVolume("v1", "2Gi", nodes[1]))
	gang := func(options metav1.CreateOptions) string {
		return outcome(s.berth.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeAtomic, pairs...), options))
	}
	eventually(t, "a dry run", func() string { return gang(dryRun) }, "NoMemberAvailable")
	expect(t, "a gang that lacks a volume", gang(metav1.CreateOptions{}), "NoMemberAvailable")
	s.addUser("stranger", local)
	for i, pv := range pvs {
		expect(t, "the record", s.state(fmt.Sprint("w", i)), noRecord)
		expect(t, "the claimRef", s.volume(pv).Spec.ClaimRef, nil)
		s.awaitOutcome("stranger", nodes[i], "ok")
	}

	pvs = append(pvs, s.addVolume("v2", "2Gi", nodes[2]))
	eventually(t, "a dry run", func() string { return gang(dryRun) }, "ok")
	beforeVolume := s.proxy.hold(t, http.MethodPatch, volumePath(pvs[1]))
	beforePod := s.proxy.hold(t, http.MethodPost, s.podPath("w2"))
	expect(t, "the gang", gang(metav1.CreateOptions{}), "ok")
	beforeVolume.awaitFired(t, 1)
	s.crash(t, func() {
		expect(t, "the claimRef before the restart", s.volume(pvs[1]).Spec.ClaimRef, nil)
		expect(t, "the node of a pod whose peer lacks its volume", s.pod("w0").Spec.NodeName, "")
		beforeVolume.end()
	})
	s.awaitDelivered("w0", nodes[0])
	beforePod.awaitFired(t, 1)
	s.crash(t, beforePod.end)
	for i, pv := range pvs {
		s.awaitDelivered(fmt.Sprint("w", i), nodes[i])
		expect(t, "the volume", s.claim(fmt.Sprint("w", i)).Spec.VolumeName, pv)
	}
}

func TestADeliveredVolumeIsNotGivenAgainWhileTheCacheLags(t *testing.T) {
	s := newSite(t)
	s.addClasses()
	node := s.addNode("n", "4")
	s.addVolume("only", "2Gi", node)
	s.addUser("first", local)
	s.addUser("second", local)
	s.awaitOutcome("first", node, "ok")
	s.proxy.freeze(t, "persistentvolumes")
	s.bind("first", node)
	s.awaitDelivered("first", node)
	expect(t, "the second pod", outcome(s.tryBind("second", node)), "NoMemberAvailable")
}

func TestProvisionerGivesUp(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node, next := s.addNode("n", "1"), s.addNode("next", "1")
	s.addUser("web", dynamic)
	s.bind("web", node)
	s.awaitState("web", waiting)
	expect(t, "the selected node", s.claim("web").Annotations[volume.AnnSelectedNode], node)
	s.patchClaim("web", `{"metadata":{"annotations":{"`+volume.AnnSelectedNode+`":null}}}`)

	s.awaitState("web", "Released Failed VolumeBindingFailed")
	contains(t, s.record("web").Status.Message, "the provisioner gave up")
	s.awaitFree(node, 1)
	s.bind("web", next)
	s.provision("web")
	s.awaitDelivered("web", next)
}

func TestSomeoneElseTakesAReservedVolume(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node := s.addNode("n", "1")
	pvs := []string{s.addVolume("a", "2Gi", node), s.addVolume("b", "2Gi", node)}
	s.addClaim("a", local)
	s.addClaim("b", local)
	s.addPod("web", "1", mounting("a", "b"))
	s.awaitOutcome("web", node, "ok")
	outage := s.proxy.answer(t, http.MethodPatch, volumePath(s.global("")), http.StatusServiceUnavailable)
	s.bind("web", node)
	outage.awaitFired(t, 1)
	s.addClaim("thief", local, func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = pvs[0] })

	s.awaitState("web", "Released Failed VolumeBindingFailed")
	contains(t, s.record("web").Status.Message, "was taken by another claim")
	outage.end()
	s.addUser("next", local)
	expect(t, "the undelivered reservation and the CPU", served(s.bind("next", node)), "[{next "+pvs[1]+"}] []")
	s.awaitDelivered("next", node)
}

func TestAClaimThatGetsAnotherVolumeFreesTheReservedOne(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node := s.addNode("n", "2")
	reserved := s.addVolume("reserved", "2Gi", node)
	s.addUser("web", local)
	s.awaitOutcome("web", node, "ok")
	outage := s.proxy.answer(t, http.MethodPatch, volumePath(reserved), http.StatusServiceUnavailable)
	s.bind("web", node)
	outage.awaitFired(t, 1)
	other := s.addVolume("other", "9Gi", node)
	s.patchClaim("web", `{"spec":{"volumeName":"`+other+`"}}`)

	s.awaitDelivered("web", node)
	expect(t, "the record's volume", s.record("web").Status.ClusterPod.Reservations[0].Volume, other)
	outage.end()
	s.addUser("next", local)
	expect(t, "the next pod", served(s.bind("next", node)), "[{next "+reserved+"}] []")
}

func TestKubeSchedulerBindsVolumesAndThenComesThroughBerth(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node := s.addNode("n", "2", func(n *corev1.Node) {
		n.Status.Allocatable[corev1.ResourcePods] = cpus("10")[corev1.ResourceCPU]
	})
	pv := s.addVolume("only", "2Gi", node)
	s.addClaim("a", local)
	s.addClaim("b", dynamic)
	s.addPod("web", "1", mounting("a", "b"), func(p *corev1.Pod) { p.Spec.SchedulerName = s.ns })
	s.awaitOutcome("web", node, "ok")
	s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns, Berth: s.URL})

	s.provision("b")
	s.awaitDelivered("web", node)
	expect(t, "the static volume", s.claim("a").Spec.VolumeName, pv)
	expect(t, "the reservations", s.record("web").Status.ClusterPod.Reservations, nil)
}

func TestWhatIsDeletedFromTheClusterCountsNoMore(t *testing.T) {
	s := parallelSite(t)
	node, driver := s.addNode("n", "1"), s.ns+".example.com"
	s.apply(strings.NewReplacer("NODE", node, "DRIVER", driver).Replace(`
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: DRIVER}, spec: {storageCapacity: true}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: SITE-dynamic}, provisioner: DRIVER,
  volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: free}, storageClassName: SITE-dynamic,
  nodeTopology: {}, capacity: 10Gi}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: NODE},
  spec: {drivers: [{name: DRIVER, nodeID: i, allocatable: {count: 1}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: SITE},
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1}, csi: {driver: DRIVER, volumeHandle: left}}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: SITE},
  spec: {attacher: DRIVER, nodeName: NODE, source: {persistentVolumeName: SITE}}}`))
	s.addUser("web", dynamic)
	s.awaitOutcome("web", node, "VolumeLimitExceeded")
	for _, step := range [][2]string{
		{"volumeattachment/" + s.ns, "ok"}, {"csistoragecapacity/free", "NoMemberAvailable"}, {"csidriver/" + driver, "ok"},
	} {
		s.Admin.Kubectl(t, "delete", step[0], "-n", s.ns)
		s.awaitOutcome("web", node, step[1])
	}
}
