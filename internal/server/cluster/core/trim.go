package core

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/fit/volume"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The functions here keep of each object what the rules read.

func brief(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion}
}

// withoutHistory is for the kinds that are small, or few.
func withoutHistory[T any, P interface {
	*T
	metav1.Object
}](obj P) *T {
	obj.SetManagedFields(nil)
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	return obj
}

// trimVolume keeps of a volume's source its CSI driver and handle. For an in-tree plugin it translates them, and also
// keeps the original.
func trimVolume(pv *corev1.PersistentVolume) *corev1.PersistentVolume {
	translated := volume.Translated(pv)
	source := translated.Spec.CSI
	if translated == pv {
		pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{}
	}
	if source != nil {
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: source.Driver, VolumeHandle: source.VolumeHandle}
	}
	if affinity := pv.Spec.NodeAffinity; affinity != nil && !readable(affinity.Required) {
		pv.Spec.NodeAffinity = nil
	}
	return withoutHistory(pv)
}

func trimAttachment(a *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
	return &storagev1.VolumeAttachment{ObjectMeta: brief(a.ObjectMeta), Spec: a.Spec}
}

func trimDeviceClaim(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	status := resourcev1.ResourceClaimStatus{Allocation: claim.Status.Allocation, ReservedFor: claim.Status.ReservedFor}
	if status.Allocation != nil && !readable(status.Allocation.NodeSelector) {
		status.Allocation.NodeSelector = nil
	}
	for _, d := range claim.Status.Devices {
		status.Devices = append(status.Devices,
			resourcev1.AllocatedDeviceStatus{Driver: d.Driver, Pool: d.Pool, Device: d.Device, Conditions: d.Conditions})
	}
	return &resourcev1.ResourceClaim{ObjectMeta: brief(claim.ObjectMeta), Status: status}
}

// trimSlice drops the devices that are had whole or not at all, whose names in an allocation say all that matters.
func trimSlice(slice *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
	spec := resourcev1.ResourceSliceSpec{
		Driver: slice.Spec.Driver, Pool: slice.Spec.Pool, SharedCounters: slice.Spec.SharedCounters,
	}
	for _, d := range slice.Spec.Devices {
		if len(d.ConsumesCounters) > 0 || ptr.Deref(d.AllowMultipleAllocations, false) {
			spec.Devices = append(spec.Devices,
				resourcev1.Device{Name: d.Name, Capacity: d.Capacity, ConsumesCounters: d.ConsumesCounters})
		}
	}
	return &resourcev1.ResourceSlice{ObjectMeta: brief(slice.ObjectMeta), Spec: spec}
}

func hostOf(node *corev1.Node) *api.Host {
	host := &api.Host{
		Spec:   api.HostSpec{Allocatable: node.Status.Allocatable, Unschedulable: node.Spec.Unschedulable},
		Status: api.HostStatus{NodeUID: node.UID, Features: featuresOfNode(node)},
	}
	host.Name, host.Labels = node.Name, node.Labels
	for _, t := range node.Spec.Taints {
		host.Spec.Taints = append(host.Spec.Taints,
			api.Taint{Key: t.Key, Value: t.Value, Effect: api.TaintEffect(t.Effect), TimeAdded: t.TimeAdded})
	}
	return host
}
