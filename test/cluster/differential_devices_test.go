package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

const deviceNodes = 6

// deviceNames are those of every node: one that is had whole, one to share, and the partitions of a third.
var deviceNames = []string{"whole", "nic", "all", "half", "quarter-a", "quarter-b"}

// TestTheGuardAllowsTheDevicesThatKubeSchedulerDoes lets kube-scheduler fill some devices. It then asks for each device
// on each node, once of kube-scheduler's allocator and once of the guard.
func TestTheGuardAllowsTheDevicesThatKubeSchedulerDoes(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { compareDevices(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func compareDevices(t *testing.T, random *rand.Rand) {
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	s := newSiteOn(t, &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}})
	s.InstallGuard(t, "enforce")
	s.apply("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: any}}")
	var nodes []string
	for i := range deviceNodes {
		nodes = append(nodes, s.addNode(fmt.Sprint("n", i), "1", s.schedulable))
		s.apply(deviceSlices(nodes[i], random))
	}
	witness := startWitness(t, cluster)
	for i := range 4 * deviceNodes {
		pod, _ := s.addDeviceUser(fmt.Sprint("resident-", i), deviceNames[i%len(deviceNames)], 1+random.IntN(9),
			func(p *corev1.Pod) {
				p.Labels = map[string]string{"resident": "yes"}
				p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: nodes[random.IntN(len(nodes))]}
			})
		if witness.verdict(s, pod); s.pod(pod.Name).Spec.NodeName == "" {
			s.deletePod(pod.Name)
		}
	}
	expect(t, "refusals", replica.Metrics(t)[`berth_guard_decisions_total{mode="enforce",result="Refused"}`], 0)

	var answers []string
	for i, device := range append(slices.Clone(deviceNames), "nic", "nic", "nic") {
		share := 1 + random.IntN(9)
		pod, claim := s.addDeviceUser(fmt.Sprint("candidate-", i), device, share)
		want, _ := witness.verdict(s, pod)
		var got []string
		for _, node := range nodes {
			answer := s.tryAllocating(claim, node, device, share)
			if answers = append(answers, answer); answer == "ok" {
				got = append(got, node)
			}
		}
		expect(t, fmt.Sprintf("the nodes that have %s to give", device), got, want)
	}
	if *firstSeed != 1 {
		return // Another cluster may lack an answer by chance.
	}
	for _, met := range []string{"ok", "belongs to another claim", "its shares would take", "its partitions would take"} {
		contains(t, strings.Join(answers, "\n"), met)
	}
}

func deviceSlices(node string, random *rand.Rand) string {
	slice := func(name, content string) string {
		return fmt.Sprintf("{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s-%s}, spec: {"+
			"driver: d.example.com, nodeName: %[1]s, pool: {name: %[1]s, generation: 1, resourceSliceCount: 2}, %[3]s}}",
			node, name, content)
	}
	device := func(name, more string) string {
		return fmt.Sprintf("{name: %s, attributes: {name: {string: %[1]s}}, %s}, ", name, more)
	}
	partition := func(name string, memory int) string {
		return device(name, fmt.Sprintf("consumesCounters: [{counterSet: gpu, counters: {memory: {value: %d}}}]", memory))
	}
	memory := 3 + random.IntN(2)
	counters := slice("counters", fmt.Sprintf("sharedCounters: [{name: gpu, counters: {memory: {value: %d}}}]", memory))
	return "---\n" + counters + "\n---\n" + slice("devices", "devices: ["+device("whole", "")+
		device("nic", "allowMultipleAllocations: true, capacity: {bandwidth: {value: 10}}")+
		partition("all", memory)+partition("half", 2)+partition("quarter-a", 1)+partition("quarter-b", 1)+"]")
}

func bandwidth(device string, share int) map[resourcev1.QualifiedName]resource.Quantity {
	if device != "nic" {
		return nil
	}
	return map[resourcev1.QualifiedName]resource.Quantity{"bandwidth": resource.MustParse(fmt.Sprint(share))}
}

// addDeviceUser makes a pod and its claim on the device of that name. The share is for one that can be shared.
func (s *site) addDeviceUser(
	name, device string, share int, edits ...func(*corev1.Pod),
) (*corev1.Pod, *resourcev1.ResourceClaim) {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "r", Exactly: &resourcev1.ExactDeviceRequest{
		DeviceClassName: "any", Capacity: &resourcev1.CapacityRequirements{Requests: bandwidth(device, share)},
		Selectors: []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{
			Expression: fmt.Sprintf("device.attributes['d.example.com'].name == %q", device),
		}}},
	}}}
	claim = must(s.Client.ResourceV1().ResourceClaims(s.ns).Create(s.ctx, claim, metav1.CreateOptions{}))(s.t)
	pod := s.addPod(name, "0", append(edits, func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "d", ResourceClaimName: &name}}
	})...)
	// kube-scheduler may hear of the pod before the claim, and then tries again.
	eventually(s.t, "kube-scheduler to know the claim", func() bool {
		condition := s.scheduledCondition(name)
		return s.pod(name).Spec.NodeName != "" || condition != "" && !strings.Contains(condition, "could not find")
	}, true)
	return pod, claim
}

// tryAllocating is a dry run of the write with which a scheduler would take the device.
func (s *site) tryAllocating(claim *resourcev1.ResourceClaim, node, device string, share int) string {
	result := resourcev1.DeviceRequestAllocationResult{Request: "r", Driver: "d.example.com", Pool: node, Device: device}
	if result.ConsumedCapacity = bandwidth(device, share); result.ConsumedCapacity != nil {
		result.ShareID = &claim.UID
	}
	claim = claim.DeepCopy()
	claim.Status.Allocation = &resourcev1.AllocationResult{}
	claim.Status.Allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{result}
	_, err := s.Client.ResourceV1().ResourceClaims(s.ns).UpdateStatus(s.ctx, claim,
		metav1.UpdateOptions{DryRun: dryRun.DryRun})
	if err == nil {
		return "ok"
	}
	contains(s.t, err.Error(), "DeviceConflict")
	return err.Error()
}
