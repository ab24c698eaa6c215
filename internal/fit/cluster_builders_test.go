package fit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func aNode(name, allocatable string, edits ...func(*api.Host)) *api.Host {
	node := aHost(name, allocatable)
	node.Labels, node.Status.NodeUID = map[string]string{corev1.LabelHostname: name}, "node-"+node.UID
	return with(node, edits)
}

func aClusterPod(name, requests string, edits ...func(*ClusterPod)) *ClusterPod {
	pod := aPod(name, requests)
	pod.UID, pod.ResourceVersion = "real-"+pod.UID, "10"
	return with(&ClusterPod{Pod: pod}, edits)
}

func mounting(claims ...VolumeClaim) func(*ClusterPod) {
	return func(p *ClusterPod) { p.Claims = claims }
}

func aClusterRequest(pod *ClusterPod, host string, edits ...func(*Request)) Request {
	r := aRequest(pod.Pod.Name, host, edits...)
	r.Cluster = pod
	return r
}

// aVolumeClaim waits for a pod, in a class that has no provisioner.
func aVolumeClaim(name, size string, edits ...func(*VolumeClaim)) VolumeClaim {
	return *with(&VolumeClaim{
		Name: name,
		Claim: &corev1.PersistentVolumeClaim{ObjectMeta: named(ns, name), Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("disks"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: amounts("storage=" + size)},
		}},
		Class: &storagev1.StorageClass{
			ObjectMeta: named("", "disks"), Provisioner: volume.NotSupportedProvisioner,
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		},
	}, edits)
}

func boundTo(pv *corev1.PersistentVolume) func(*VolumeClaim) {
	return func(c *VolumeClaim) {
		c.Volume, c.Claim.Spec.VolumeName = pv, pv.Name
		metav1.SetMetaDataAnnotation(&c.Claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	}
}

func withProvisioner(c *VolumeClaim) { c.Class.Provisioner = "example.com/disks" }

// aVolume is local to a node or, without one, reached from everywhere.
func aVolume(name, size, node string, edits ...func(*corev1.PersistentVolume)) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: named("", name),
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: "disks", Capacity: amounts("storage=" + size),
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}
	if node != "" {
		reachedWhere(corev1.LabelHostname, corev1.NodeSelectorOpIn, node)(pv)
	}
	return with(pv, edits)
}

func reachedWhere(key string, operator corev1.NodeSelectorOperator, values ...string) func(*corev1.PersistentVolume) {
	term := corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}},
	}
	return func(pv *corev1.PersistentVolume) {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
		}
	}
}

func (s *scene) addVolumes(volumes ...*corev1.PersistentVolume) {
	for _, pv := range volumes {
		s.world.SetVolume(pv.Name, pv)
	}
}

// recordState sums up a record: its delivery, its phase, and the reasons of Synced and of GangBroken.
func (s *scene) recordState(name string) string {
	record := s.pod(name)
	if record == nil {
		return "gone"
	}
	state := fmt.Sprint(record.Status.ClusterPod.Delivery, " ", record.Status.Phase, ", ",
		condition(record.Status.Conditions, api.ConditionSynced))
	if broken := condition(record.Status.Conditions, api.ConditionGangBroken); broken != "absent" {
		state += ", " + broken
	}
	return state
}

func (s *scene) heldCPU(host string) string {
	allocated := s.world.Allocated(host)
	return allocated.Cpu().String()
}
