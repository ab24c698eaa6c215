package core

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// inlineVolumesOf gives the volumes of in-tree plugins that a CSI driver attaches.
func inlineVolumesOf(pod *corev1.Pod) (all []api.AttachedVolume) {
	translator := csitranslation.New()
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; translator.IsInlineMigratable(v) {
			if pv, err := translator.TranslateInTreeInlineVolumeToCSI(klog.Logger{}, v, pod.Namespace); err == nil &&
				pv.Spec.CSI != nil {
				all = append(all, api.AttachedVolume{Driver: pv.Spec.CSI.Driver, Handle: pv.Spec.CSI.VolumeHandle})
			}
		}
	}
	return all
}

// disksOf gives the inline disks that kube-scheduler keeps apart. EBS has no sharing, even among readers.
func disksOf(pod *corev1.Pod) (disks []api.InlineDisk) {
	add := func(shared bool, id ...string) {
		disks = append(disks, api.InlineDisk{ID: strings.Join(id, " "), Shared: shared})
	}
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.GCEPersistentDisk != nil:
			add(v.GCEPersistentDisk.ReadOnly, "gcePersistentDisk", v.GCEPersistentDisk.PDName)
		case v.AWSElasticBlockStore != nil:
			add(false, "awsElasticBlockStore", v.AWSElasticBlockStore.VolumeID)
		case v.ISCSI != nil:
			add(v.ISCSI.ReadOnly, "iscsi", v.ISCSI.IQN)
		case v.RBD != nil:
			for _, monitor := range v.RBD.CephMonitors {
				add(v.RBD.ReadOnly, "rbd", monitor, v.RBD.RBDPool, v.RBD.RBDImage)
			}
		}
	}
	return disks
}

func claimedResourcesOf(pod *corev1.Pod) (names []corev1.ResourceName) {
	if extended := pod.Status.ExtendedResourceClaimStatus; extended != nil {
		for _, mapping := range extended.RequestMappings {
			names = append(names, corev1.ResourceName(mapping.ResourceName))
		}
	}
	return names
}

func deviceClaimsOf(pod *corev1.Pod) (claims []constraint.DeviceClaim) {
	for _, entry := range pod.Spec.ResourceClaims {
		name := entry.ResourceClaimName
		made := slices.IndexFunc(pod.Status.ResourceClaimStatuses, func(s corev1.PodResourceClaimStatus) bool {
			return s.Name == entry.Name
		})
		if name == nil && made >= 0 {
			if name = pod.Status.ResourceClaimStatuses[made].ResourceClaimName; name == nil {
				continue // None was needed.
			}
		}
		claims = append(claims, constraint.DeviceClaim{Entry: entry.Name, Name: ptr.Deref(name, "")})
	}
	if extended := pod.Status.ExtendedResourceClaimStatus; extended != nil {
		claims = append(claims, constraint.DeviceClaim{Name: extended.ResourceClaimName})
	}
	return claims
}

func claimsOf(pod *corev1.Pod) []constraint.VolumeClaim {
	var claims []constraint.VolumeClaim
	for i := range pod.Spec.Volumes {
		var claim constraint.VolumeClaim
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claim.Name = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			claim.Name, claim.Ephemeral = ephemeral.VolumeClaimName(pod, v), true
		default:
			continue
		}
		if !slices.ContainsFunc(claims, func(c constraint.VolumeClaim) bool { return c.Name == claim.Name }) {
			claims = append(claims, claim)
		}
	}
	return claims
}
