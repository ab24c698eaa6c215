package race

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/test/internal/harness"
)

// Prize is what the pods compete for.
type Prize int

// The prizes.
const (
	// CPU is one of a node's four.
	CPU Prize = iota
	// Solitude is a node without another of the pods, by required anti-affinity.
	Solitude
	// Device is one of a node's two, by a ResourceClaim.
	Device
	// Attachment is one of the two CSI volumes that a node can have.
	Attachment
)

// PerNode is how many pods can win on one node.
func (p Prize) PerNode() int { return [...]int{CPUsPerNode, 1, 2, 2}[p] }

// Room is how many pods can win in all.
func (p Prize) Room() int { return Nodes * p.PerNode() }

func (o Options) driver() string { return o.Name + ".example.com" }

// offer makes what a node needs to have the prize.
func (o Options) offer(ctx context.Context, client kubernetes.Interface, node string) (err error) {
	named := metav1.ObjectMeta{Name: node}
	switch o.Prize {
	case Device:
		_, err = client.ResourceV1().ResourceSlices().Create(ctx,
			&resourcev1.ResourceSlice{ObjectMeta: named, Spec: resourcev1.ResourceSliceSpec{
				Driver: o.driver(), NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
				Devices: []resourcev1.Device{{Name: "a"}, {Name: "b"}},
			}}, metav1.CreateOptions{})
	case Attachment:
		_, err = client.StorageV1().CSINodes().Create(ctx, &storagev1.CSINode{ObjectMeta: named, Spec: storagev1.CSINodeSpec{
			Drivers: []storagev1.CSINodeDriver{
				{Name: o.driver(), NodeID: node, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(2))}},
			},
		}}, metav1.CreateOptions{})
	}
	return err
}

// want makes a pod ask for the prize, and makes what it needs to.
func (o Options) want(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) (err error) {
	switch o.Prize {
	case CPU:
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	case Solitude:
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}, TopologyKey: corev1.LabelHostname},
			},
		}}
	case Device:
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimName: &pod.Name}}
		request := resourcev1.DeviceRequest{Name: "one", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: o.Name}}
		_, err = client.ResourceV1().ResourceClaims(o.Name).Create(ctx, &resourcev1.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
			Spec: resourcev1.ResourceClaimSpec{
				Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{request}},
			},
		}, metav1.CreateOptions{})
	case Attachment:
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		err = o.boundClaim(ctx, client, pod.Name)
	}
	return err
}

func (o Options) boundClaim(ctx context.Context, client kubernetes.Interface, name string) error {
	size, modes := corev1.ResourceList{
		corev1.ResourceStorage: resource.MustParse("1Gi"),
	}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: o.Name + "-" + name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: o.Name, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: o.driver(), VolumeHandle: name},
			},
		}}
	if _, err := client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err := client.CoreV1().PersistentVolumeClaims(o.Name).Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{storagehelpers.AnnBindCompleted: "yes"}},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: pv.Name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
		},
	}, metav1.CreateOptions{})
	return err
}

// sharedDevices names the devices that two of the given pods have.
func (o Options) sharedDevices(t harness.T, client kubernetes.Interface, bound sets.Set[string]) (shared []string) {
	claims, err := client.ResourceV1().ResourceClaims(o.Name).List(context.Background(), metav1.ListOptions{})
	harness.Must(t, err)
	users := map[string]int{}
	for i := range claims.Items {
		if claim := &claims.Items[i]; bound.Has(claim.Name) {
			got := claim.Status.Allocation.Devices.Results[0]
			if users[got.Pool+"/"+got.Device]++; users[got.Pool+"/"+got.Device] == 2 {
				shared = append(shared, got.Pool+"/"+got.Device)
			}
		}
	}
	return shared
}
