package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// addGPUNodes gives each node some devices, and the site a class and the claim template "gpu" for one of them.
func (s *site) addGPUNodes(nodes, each int) {
	s.addNodes(nodes, "8")
	manifest := `---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: SITE},
  spec: {selectors: [{cel: {expression: 'device.driver == "SITE.example.com"'}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu},
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: SITE}}]}}}}`
	devices := ""
	for i := range each {
		devices += fmt.Sprintf("{name: gpu%d},", i)
	}
	for i := range nodes {
		manifest += fmt.Sprintf(`
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: SITE-n%[1]d}, spec: {driver: SITE.example.com,
  nodeName: SITE-n%[1]d, pool: {name: n%[1]d, generation: 1, resourceSliceCount: 1}, devices: [%[2]s]}}`, i, devices)
	}
	s.apply(manifest)
}

func withAGPU(p *corev1.Pod) {
	p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
}

// allocatedGPUs names each allocated device, and how many pods it is reserved for.
func (s *site) allocatedGPUs() (devices []string) {
	for _, claim := range must(s.Client.ResourceV1().ResourceClaims(s.ns).List(s.ctx, metav1.ListOptions{}))(s.t).Items {
		for i := 0; claim.Status.Allocation != nil && i < len(claim.Status.Allocation.Devices.Results); i++ {
			result := claim.Status.Allocation.Devices.Results[i]
			devices = append(devices, fmt.Sprintf("%s/%s:%d", result.Pool, result.Device, len(claim.Status.ReservedFor)))
		}
	}
	return slices.Sorted(slices.Values(devices))
}

var fourGPUs = []string{"n0/gpu0:1", "n0/gpu1:1", "n1/gpu0:1", "n1/gpu1:1"}

func TestAGangsDevicesAreAllocatedTogether(t *testing.T) {
	s := parallelGangSite(t)
	s.addGPUNodes(2, 2)
	s.addJob("huge", 5, withAGPU)
	s.awaitStanding("huge", "Unschedulable", 5)
	expect(t, "the devices of a gang that does not fit", s.allocatedGPUs(), nil)

	s.addJob("first", 3, withAGPU)
	s.awaitStanding("first", "placed", 3)
	s.addJob("large", 4, withAGPU)
	s.awaitStanding("large", "Unschedulable", 4)
	s.addJob("small", 1, withAGPU)
	s.awaitStanding("small", "GangQueued", 1)
	expect(t, "the allocated devices", len(s.allocatedGPUs()), 3)
	s.finish("first")
	s.awaitStanding("large", "placed", 4)
	eventually(t, "the devices", s.allocatedGPUs, fourGPUs)
}

func TestAGangSharesAClaim(t *testing.T) {
	s := parallelGangSite(t)
	s.addGPUNodes(2, 1)
	// Packing puts the first pod, and so the claim, where the others have no room.
	s.addPod("web", "7", func(p *corev1.Pod) { p.Spec.NodeName = s.ns + "-n0" })
	s.apply(`---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: shared},
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: SITE}}]}}}`)
	s.addJob("g", 3, func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("shared")}}
	})
	s.awaitStanding("g", "placed", 3)
	expect(t, "the device", s.allocatedGPUs(), []string{"n1/gpu0:3"})
}

func TestARefusedGangGivesItsDevicesBack(t *testing.T) {
	for name, wanting := range map[string]func(*site) func(*corev1.Pod){
		"claims": func(*site) func(*corev1.Pod) { return withAGPU },
		"an extended resource": func(s *site) func(*corev1.Pod) {
			return askingFor(corev1.ResourceName("deviceclass.resource.kubernetes.io/"+s.ns), "1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelGangSite(t)
			s.addGPUNodes(1, 2)
			s.addMember("denied", "g", "2", wanting(s))
			lift := s.denyBindings()
			s.addMember("allowed", "g", "2", wanting(s))
			eventually(t, "the refusal", func() bool { return strings.Contains(s.scheduledCondition("allowed"), denial) }, true)
			eventually(t, "the devices", s.allocatedGPUs, nil)
			lift()
			s.awaitStanding("g", "placed", 2)
			expect(t, "the devices", s.allocatedGPUs(), fourGPUs[:2])
		})
	}
}

func TestAGangPreemptsForDevices(t *testing.T) {
	s := parallelGangSite(t)
	s.addGPUNodes(2, 2)
	for _, name := range []string{"a", "b"} {
		s.addMember(name, "low", "2", withAGPU)
	}
	s.awaitStanding("low", "placed", 2)
	s.addJob("middle", 2, withAGPU, s.addPriority(10))
	s.awaitStanding("middle", "placed", 2)
	s.addJob("urgent", 1, withAGPU, s.addPriority(20))
	s.awaitTerminating("a", "b")
	s.deletePod("a")
	s.deletePod("b")
	s.awaitStanding("urgent", "placed", 1)
	expect(t, "the other gang", s.standing("middle"), standing{"placed": 2})
}

// It stops berth and the scheduler, so it does not run beside other tests.
func TestAGangSchedulerThatCrashesLeavesNothingHalfDone(t *testing.T) {
	s := gangSite(t)
	s.addGPUNodes(2, 2)
	for _, name := range []string{"a", "b"} {
		s.addMember(name, "victim", "2")
	}
	s.awaitStanding("victim", "placed", 2)
	s.crash(t, func() {
		s.addJob("g", 4, withAGPU)
		eventually(t, "the devices of the commit that gets no answer", s.allocatedGPUs, fourGPUs)
		s.awaitStanding("g", "SchedulerError", 4)
		s.gangs.Kill()
		s.patchNode(s.global("n1"), `{"spec":{"unschedulable":true}}`)
	})
	// This is how an eviction for devices looks when it is cut short among its deletions.
	s.patchPod("b", `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True",
		"message":"berth-gang: preempted by a gang of higher priority that needs its devices"}]}}`, "status")
	s.deletePod("a")
	s.Admin.Kubectl(t, "delete", "lease", "berth-gang-scheduler", "-n", harness.Namespace)
	s.gangs.Start(t)
	eventually(t, "the devices", s.allocatedGPUs, nil)
	s.awaitStanding("g", "Unschedulable", 4)
	s.awaitTerminating("b")
}
