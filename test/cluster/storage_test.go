package cluster_test

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
)

// The site's two storage classes, which both wait for a pod. The test itself is the provisioner of the second.
const (
	local   = "local"
	dynamic = "dynamic"
)

func (s *site) addClasses(topologies ...corev1.TopologySelectorTerm) {
	s.t.Helper()
	for name, provisioner := range map[string]string{local: volume.NotSupportedProvisioner, dynamic: "example.com/test"} {
		must(s.Client.StorageV1().StorageClasses().Create(s.ctx, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: s.global(name)}, Provisioner: provisioner,
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer), AllowedTopologies: topologies,
		}, metav1.CreateOptions{}))(s.t)
	}
}

func storage(size string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
}

// addVolume returns once the volume controller has seen the volume.
func (s *site) addVolume(name, size, node string, edits ...func(*corev1.PersistentVolume)) string {
	s.t.Helper()
	name = s.global(name)
	onNode := corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		},
	}
	must(s.core.PersistentVolumes().Create(s.ctx, edited(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: storage(size), StorageClassName: s.global(local),
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "test.example.com", VolumeHandle: name},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{onNode}},
			},
		},
	}, edits), metav1.CreateOptions{}))(s.t)
	eventually(s.t, "the volume "+name+" to be pending", func() bool {
		return s.volume(name).Status.Phase == corev1.VolumePending
	}, false)
	return name
}

func (s *site) volume(name string) *corev1.PersistentVolume {
	s.t.Helper()
	return must(s.core.PersistentVolumes().Get(s.ctx, name, metav1.GetOptions{}))(s.t)
}

func (s *site) claimSpec(class string) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(s.global(class)), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: storage("2Gi")},
	}
}

func (s *site) addClaim(name, class string, edits ...func(*corev1.PersistentVolumeClaim)) {
	s.t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: s.claimSpec(class)}
	must(s.core.PersistentVolumeClaims(s.ns).Create(s.ctx, edited(claim, edits), metav1.CreateOptions{}))(s.t)
}

func (s *site) claim(name string) *corev1.PersistentVolumeClaim {
	s.t.Helper()
	return must(s.core.PersistentVolumeClaims(s.ns).Get(s.ctx, name, metav1.GetOptions{}))(s.t)
}

func (s *site) patchClaim(name, patch string) {
	s.t.Helper()
	must(s.core.PersistentVolumeClaims(s.ns).Patch(s.ctx, name, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{}))(s.t)
}

func mounting(claims ...string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		for _, name := range claims {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
	}
}

// addUser makes a one-CPU pod with one claim, both of that name.
func (s *site) addUser(name, class string) *corev1.Pod {
	s.t.Helper()
	s.addClaim(name, class)
	return s.addPod(name, "1", mounting(name))
}

// provision does what an external provisioner does once a claim has a selected node.
func (s *site) provision(name string) string {
	s.t.Helper()
	eventually(s.t, "a selected node", func() bool {
		return s.claim(name).Annotations[volume.AnnSelectedNode] != ""
	}, true)
	claim := s.claim(name)
	return s.addVolume("for-"+name, "2Gi", claim.Annotations[volume.AnnSelectedNode], func(pv *corev1.PersistentVolume) {
		pv.Spec.StorageClassName = s.global(dynamic)
		pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: s.ns, Name: name, UID: claim.UID}
	})
}

func volumePath(name string) string { return "/api/v1/persistentvolumes/" + name }

const waiting = "Pending Bound WaitingForVolumes"
