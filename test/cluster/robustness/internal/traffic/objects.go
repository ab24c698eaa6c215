package traffic

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/cluster/robustness/internal/witness"
	"berth.dev/berth/test/internal/harness"
)

const (
	schedulerUser = "system:kube-scheduler"
	driver        = "race.example.com"
	nodeCPUs      = 4
	attachLimit   = 2
	volumeCount   = 5
	claimCount    = 5
	deviceCount   = 3
)

var (
	// Pods that outlive their node are in no zone until it is back, so a node that comes and goes is a zone of its own.
	zones     = map[string]string{"n0": "a", "n1": "a", "n2": "b", "n3": "b", "spot0": "spot0", "spot1": "spot1"}
	nodes     = []string{"n0", "n1", "n2", "n3", "spot0", "spot1"}
	spotNodes = nodes[4:]
	classes   = []string{"low", "middle", "high"}
)

// Prepare makes the nodes, and all that the clients never change. Call it before berth starts.
func Prepare(t harness.T, cluster *harness.Cluster) {
	manifests := []string{
		fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, witness.Namespace),
		fmt.Sprintf(binding, schedulerUser),
	}
	for priority, class := range classes {
		manifests = append(manifests, fmt.Sprintf(priorityClass, class, priority))
	}
	for i := range volumeCount {
		manifests = append(manifests, fmt.Sprintf(boundVolume, volumeName(i), witness.Namespace, driver))
	}
	for _, node := range nodes {
		manifests = append(manifests, fmt.Sprintf(csiNode, node, driver, attachLimit))
		_, err := cluster.Client.CoreV1().Nodes().Create(context.Background(), aNode(node), metav1.CreateOptions{})
		harness.Must(t, err)
	}
	cluster.Admin.KubectlIn(t, strings.Join(manifests, "\n---\n"), "create", "--validate=false", "-f", "-")
}

const (
	binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: race},
  roleRef: {kind: ClusterRole, name: "berth:scheduler"}, subjects: [{kind: User, name: %q}]}`
	priorityClass = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}`
	csiNode       = `{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %[1]s},
  spec: {drivers: [{name: %[2]s, nodeID: %[1]s, allocatable: {count: %[3]d}}]}}`
	boundVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], claimRef: {namespace: %[2]s, name: %[1]s},
    csi: {driver: %[3]s, volumeHandle: %[1]s}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {name: %[1]s, namespace: %[2]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
  spec: {volumeName: %[1]s, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}`
)

func volumeName(i int) string { return fmt.Sprint("v", i) }
func claimName(i int) string  { return fmt.Sprint("c", i) }

func aNode(name string) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:  *resource.NewQuantity(nodeCPUs, resource.DecimalSI),
		corev1.ResourcePods: resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zones[name]},
		},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
}

func aPod(name string, milliCPU int64) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milliCPU, resource.DecimalSI)}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: new(int64(witness.PodGrace)),
			Containers: []corev1.Container{
				{Name: "main", Image: "pause", Resources: corev1.ResourceRequirements{Requests: requests}},
			},
		},
	}
}

var hostPorts = []int32{80, 443}

func addPort(pod *corev1.Pod, port int32) {
	main := &pod.Spec.Containers[0]
	main.Ports = append(main.Ports, corev1.ContainerPort{ContainerPort: port, HostPort: port})
}

func addVolume(pod *corev1.Pod, name string) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	}})
}

// drawPod gives a pod that asks for what a kubelet checks, and perhaps to be alone.
func (c *client) drawPod() *corev1.Pod {
	pod := aPod(c.drawName(), pick(c, []int64{500, 1000, 1000, 2000}))
	pod.Annotations = map[string]string{witness.SentKey: fmt.Sprint(c.view.Revision)}
	pod.Spec.PriorityClassName = pick(c, classes)
	if c.oneIn(4) {
		addPort(pod, pick(c, hostPorts))
	}
	if c.oneIn(4) {
		pod.Labels = map[string]string{"app": "noisy"}
	}
	if c.oneIn(8) {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "noisy"}},
				TopologyKey:   pick(c, []string{corev1.LabelHostname, corev1.LabelTopologyZone}),
			}},
		}}
	}
	return pod
}

// drawWaitingPod adds what only a binding is checked for.
func (c *client) drawWaitingPod() *corev1.Pod {
	pod := c.drawPod()
	for _, i := range c.random.Perm(volumeCount)[:pick(c, []int{0, 0, 0, 0, 1, 1, 1, 2})] {
		addVolume(pod, volumeName(i))
	}
	if c.oneIn(15) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{
			{Name: "device", ResourceClaimName: new(claimName(c.random.IntN(claimCount)))},
		}
	}
	return pod
}

const reusedPrefix = "again-"

// drawName often gives a name that an earlier pod has had, as a StatefulSet does.
func (c *client) drawName() string {
	if name := fmt.Sprint(reusedPrefix, c.id, "-", c.random.IntN(6)); c.view.Pods[name] == nil && c.oneIn(2) {
		return name
	}
	return fmt.Sprint("p", c.serial.Add(1))
}

func aClaim(name string) *resourcev1.ResourceClaim {
	request := resourcev1.DeviceRequest{Name: "one", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "race"}}
	return &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: resourcev1.ResourceClaimSpec{
			Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{request}},
		},
	}
}
