package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

func TestAnInTreeVolumeIsReachedByItsDriversLabels(t *testing.T) {
	s := parallelGuardedSite(t)
	addNode := func(name, zone, migrated string) string {
		node := s.addNode(name, "1", func(n *corev1.Node) { n.Labels["topology.ebs.csi.aws.com/zone"] = zone })
		s.apply(fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: []}, metadata: {name: %s, "+
			"annotations: {storage.alpha.kubernetes.io/migrated-plugins: %q}}}", node, migrated))
		return node
	}
	const ebs = "kubernetes.io/aws-ebs"
	elsewhere, unmigrated := addNode("elsewhere", "b", ebs), addNode("unmigrated", "a", "")
	near := addNode("near", "a", ebs)
	s.apply(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: SITE}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  awsElasticBlockStore: {volumeID: vol-1}
  claimRef: {namespace: SITE, name: data}
  nodeAffinity: {required: {nodeSelectorTerms: [
    {matchExpressions: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: SITE, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	s.addPod("db", "1", func(p *corev1.Pod) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	})
	eventually(t, "the volume's zone", func() string { return s.coreBind("db", near, dryRun) }, "ok")
	expect(t, "another zone", s.coreBind("db", elsewhere), "ClaimHostMismatch")
	expect(t, "a node that has not migrated", s.coreBind("db", unmigrated), "ClaimHostMismatch")
}

func TestADeferredResizeKeepsOffOnlyWhatASchedulerSends(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "4")
	expect(t, "the residents", s.createOn("small", "1", node)+s.createOn("growing", "2", node), "okok")
	s.patchPod("growing",
		`{"spec":{"containers":[{"name":"main","image":"pause","resources":{"requests":{"cpu":"3500m"}}}]}}`, "resize")
	s.patchPod("growing", `{"status":{"conditions":[{"type":"PodResizePending","status":"True","reason":"Deferred"}],
		"containerStatuses":[{"name":"main","allocatedResources":{"cpu":"2"},"resources":{"requests":{"cpu":"2"}}}]}}`,
		"status")
	s.awaitPodsSeen()
	expect(t, "a binding", s.coreBind(s.addPod("bound", "500m").Name, node), "InsufficientResource")
	expect(t, "more than the kubelet has left", s.createOn("large", "1500m", node), "InsufficientResource")
	expect(t, "what the kubelet admits", s.createOn("pinned", "500m", node), "ok")
}

func TestABindingsLabelsAreJudged(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "9", func(n *corev1.Node) { n.Labels[corev1.LabelTopologyZone] = "a" })
	shunsZoned := func(p *corev1.Pod) {
		anti := p.Spec.Affinity.PodAntiAffinity
		anti.RequiredDuringSchedulingIgnoredDuringExecution = append(anti.RequiredDuringSchedulingIgnoredDuringExecution,
			corev1.PodAffinityTerm{
				TopologyKey:   corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: "a"}},
			})
	}
	expect(t, "the resident", s.coreBind(s.addPod("resident", "1", avoiding(s.ns), shunsZoned).Name, node), "ok")
	s.addPod("web", "1")
	bindAs := func(app string) string {
		return outcome(0, s.core.Pods(s.ns).Bind(s.ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"app": app}},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{}))
	}
	expect(t, "a label that the resident forbids", bindAs(s.ns), "PodAntiAffinityConflict")
	expect(t, "another, and the zone that kube-apiserver adds", bindAs("other"), "ok")
	expect(t, "the labels", s.pod("web").Labels, map[string]string{"app": "other", corev1.LabelTopologyZone: "a"})
}

func TestAnInlineDiskCountsFromItsHold(t *testing.T) {
	s := guardedSite(t)
	node, other := s.addNode("n", "9"), s.addNode("other", "9")
	add := func(name string, readOnly bool) string {
		return s.addPod(name, "1", func(p *corev1.Pod) {
			disk := &corev1.ISCSIVolumeSource{TargetPortal: "portal", IQN: "iqn.2001-04.com.example:d", ReadOnly: readOnly}
			p.Spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{ISCSI: disk}}}
		}).Name
	}
	s.proxy.freeze(t, "pods")
	expect(t, "two readers", s.coreBind(add("one", true), node)+s.coreBind(add("two", true), node), "okok")
	expect(t, "a writer", s.coreBind(add("writer", false), node), "DiskConflict")
	expect(t, "the writer elsewhere", s.coreBind("writer", other), "ok")
	expect(t, "a reader there", s.coreBind(add("three", true), other), "DiskConflict")
}

func TestAnExtendedResourceThatDevicesProvide(t *testing.T) {
	s := parallelGuardedSite(t)
	gpu := corev1.ResourceName(s.ns + ".example.com/gpu")
	wanting := func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
	}
	bare := s.addNode("bare", "9", s.schedulable)
	s.apply(`---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: SITE}, spec: {
  extendedResourceName: SITE.example.com/gpu, selectors: [{cel: {expression: 'device.driver == "SITE.example.com"'}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: SITE}, spec: {driver: SITE.example.com,
  nodeName: SITE-devices, pool: {name: p, generation: 1, resourceSliceCount: 1}, devices: [{name: a}, {name: b}]}}`)
	s.addPod("unclaimed", "1", wanting)
	eventually(t, "a pod without a claim", func() string { return s.coreBind("unclaimed", bare, dryRun) },
		"DeviceNotAllocated")

	devices := s.addNode("devices", "2", s.schedulable)
	s.addOwnPod("hidden", devices, "1")
	s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns})
	s.addPod("first", "1", s.scheduled, wanting)
	s.awaitLanded("first", devices)

	// kube-scheduler cannot see berth's own pod, and is refused before the claim gets into the pod's status.
	s.addPod("second", "1", s.scheduled, wanting)
	s.awaitEvent("second", "BindingRefused")
	s.patchNode(devices, `{"spec":{"unschedulable":true}}`)
	plugin := s.addNode("plugin", "9", s.schedulable, func(n *corev1.Node) {
		n.Status.Allocatable[gpu] = resource.MustParse("1")
	})
	s.awaitLanded("second", plugin)
	expect(t, "the claim that a kubelet would wait for", s.pod("second").Status.ExtendedResourceClaimStatus, nil)

	s.deletePod("second")
	s.patchPod("unclaimed", fmt.Sprintf(`{"status":{"extendedResourceClaimStatus":{"resourceClaimName":"deleted",
		"requestMappings":[{"containerName":"main","resourceName":%q,"requestName":"r"}]}}}`, gpu), "status")
	expect(t, "a pod that has lost its claim", s.coreBind("unclaimed", plugin), "DeviceNotAllocated ClaimUnusable")
	eventually(t, "the nodes that the extender leaves it", func() []string {
		return *s.extenderFilter(s.Admin, s.pod("unclaimed"), plugin, bare).NodeNames
	}, []string{bare})
}

func TestADevicesBindingConditions(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "1")
	s.addDeviceClaims("fabric")
	pod := s.addPod("web", "1", func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "d", ResourceClaimName: new("fabric")}}
	})
	report := func(conditions ...string) string {
		for i, condition := range conditions {
			conditions[i] = "{type: " + condition + ", status: 'True', reason: R, message: m, " +
				"lastTransitionTime: '2030-01-01T00:00:00Z'}"
		}
		device := "driver: d.example.com, device: a, pool: " + s.ns
		s.Admin.Kubectl(t, "patch", "resourceclaim/fabric", "-n", s.ns, "--subresource=status", "--type=merge", "--patch",
			fmt.Sprintf(`status: {reservedFor: [{resource: pods, name: web, uid: %s}], devices: [{%s, conditions: [%s]}],
			  allocation: {devices: {results: [
			    {request: r, %[2]s, bindingConditions: [Attached], bindingFailureConditions: [Lost]}]}}}`,
				pod.UID, device, strings.Join(conditions, ", ")))
		return s.coreBind("web", node, dryRun)
	}
	expect(t, "waiting, failed and ready", []string{report(), report("Attached", "Lost"), report("Attached")},
		[]string{"DeviceNotAllocated", "DeviceNotAllocated", "ok"})
}

func TestATaintedDeviceGoesToThePodThatToleratesIt(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("devices", "2", s.schedulable)
	s.apply(`---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: SITE}, spec: {
  selectors: [{cel: {expression: 'device.driver == "SITE.example.com"'}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: SITE}, spec: {driver: SITE.example.com,
  nodeName: SITE-devices, pool: {name: p, generation: 1, resourceSliceCount: 1},
  devices: [{name: a, taints: [{key: hot, effect: NoSchedule}]}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: tolerant}, spec: {devices: {requests: [
  {name: r, exactly: {deviceClassName: SITE, tolerations: [{key: hot, operator: Exists}]}}]}}}`)
	slice := must(s.Client.ResourceV1().ResourceSlices().Get(s.ctx, s.ns, metav1.GetOptions{}))(t)
	expect(t, "the taints that the cluster has kept", len(slice.Spec.Devices[0].Taints), 1)
	s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns})
	s.addPod("web", "1", s.scheduled, func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "d", ResourceClaimName: new("tolerant")}}
	})
	s.awaitLanded("web", node)
}

// No cluster is newer than berth's libraries, so the proxy adds the field.
func TestAnUnknownFieldRefusesNothing(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "1")
	inEmptyTerm := func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{}},
			},
		}}
	}
	s.addPod("today", "0", inEmptyTerm)
	s.addPod("future-guarded", "0", inEmptyTerm)
	s.addPod("future-delivered", "0", inEmptyTerm)
	s.addPod("future-large", "2", inEmptyTerm)
	future := s.podPath("future")
	newer := s.proxy.inject(t, http.MethodGet, future, func(_ *fault, w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		s.proxy.forward.ServeHTTP(reply, r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		fmt.Fprint(w, strings.ReplaceAll(reply.Body.String(), `"nodeSelectorTerms":[{}]`,
			`"nodeSelectorTerms":[{"matchFuture":["x"]}]`))
	})
	expect(t, "a term that is empty", s.coreBind("today", node), "HostSelectorMismatch")
	expect(t, "one that only looks so", s.coreBind("future-guarded", node), "ok")
	expect(t, "the other checks", s.coreBind("future-large", node), "InsufficientResource")
	expect(t, "the extender", *s.extenderFilter(s.Admin, s.pod("future-delivered"), node).NodeNames, []string{node})
	s.bind("future-delivered", node)
	s.awaitDelivered("future-delivered", node)
	newer.awaitFired(t, 1)
}
