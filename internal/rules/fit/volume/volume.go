package volume

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint finds the constraint in a world.
var Constraint = world.Register(newCatalogue)

func (c *catalogue) Prepare(tx *world.Tx, pod *constraint.Candidate) constraint.Check {
	if pod.Cluster == nil || pod.Route == constraint.ByCreation ||
		len(pod.Cluster.Claims)+len(pod.Cluster.InlineVolumes)+len(pod.Cluster.Disks) == 0 {
		return nil
	}
	return func(host *api.Host) constraint.Result {
		waiting, causes := c.checkClaims(pod.Cluster, host)
		if host == nil {
			return constraint.Result{Causes: causes}
		}
		reservations, unserved := c.reserve(waiting, host, pod.Given.Chosen)
		attachments := c.attachmentsOf(pod.Cluster, reservations)
		return constraint.Result{
			Causes: slices.Concat(causes, unserved, c.diskCauses(pod.Cluster.Disks, host),
				c.missingDriverCauses(attachments, host), c.limitCauses(tx.World, pod.Pod.Namespace, attachments, host)),
			Take: func(record *api.Pod, given *constraint.Given) {
				record.Status.ClusterPod.Attachments, record.Status.ClusterPod.Reservations = attachments, reservations
				list(reservations, given)
			},
		}
	}
}

func list(reservations []api.VolumeReservation, given *constraint.Given) {
	for _, r := range reservations {
		into := &given.Static
		if r.Volume == "" {
			into = &given.Dynamic
		}
		*into = append(*into, api.ClaimBinding{Claim: r.Claim, Member: r.Volume})
	}
}

// checkClaims returns the claims that wait for a host, and what is wrong with the others. The host may be nil.
func (c *catalogue) checkClaims(
	pod *constraint.ClusterPod, host *api.Host,
) (waiting []constraint.VolumeClaim, causes []world.Cause) {
	for _, v := range pod.Claims {
		if unusable := unusableCauses(pod.Pod, v); unusable != nil {
			causes = append(causes, unusable...)
			continue
		}
		if slices.Contains(v.Claim.Spec.AccessModes, corev1.ReadWriteOncePod) && c.users[nameOf(v.Claim)] > 0 {
			causes = append(causes,
				world.Because(api.CauseClaimInUse, "claim %q is ReadWriteOncePod, and another live pod uses it", v.Name)...)
		}
		switch {
		case ClaimBound(v.Claim):
			causes = append(causes, c.boundVolumeCauses(v, host)...)
		case v.Claim.Spec.VolumeName != "" || !waitsForHost(v.Class):
			causes = append(causes,
				world.Because(api.CauseUnboundImmediateClaim, "claim %q is not bound yet, and does not wait for a pod", v.Name)...)
		default:
			waiting = append(waiting, v)
		}
	}
	return waiting, causes
}

// ClaimBound reports whether the cluster has finished binding a claim.
func ClaimBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted)
}

// Reaches applies a volume's node affinity.
func Reaches(host *api.Host, pv *corev1.PersistentVolume) bool {
	return storagehelpers.CheckNodeAffinity(pv, host.Labels) == nil
}

// Match returns the volume that Kubernetes would give a claim on a host, or nil.
func Match(
	claim *corev1.PersistentVolumeClaim, host *api.Host, volumes ...*corev1.PersistentVolume,
) *corev1.PersistentVolume {
	// The only error is for a malformed selector, which matches nothing.
	pv, _ := storagehelpers.FindMatchingVolume(claim, volumes, constraint.NodeOf(host), nil, true, true)
	return pv
}

func nameOf(claim *corev1.PersistentVolumeClaim) types.NamespacedName {
	return types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}
}

func waitsForHost(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil &&
		*class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

func unusableCauses(pod *api.Pod, c constraint.VolumeClaim) []world.Cause {
	switch {
	case c.Claim == nil:
		return world.Because(api.CauseClaimNotFound, "claim %q not found", c.Name)
	case c.Claim.DeletionTimestamp != nil:
		return world.Because(api.CauseClaimUnusable, "claim %q is being deleted", c.Name)
	case c.Claim.Status.Phase == corev1.ClaimLost || ClaimBound(c.Claim) && c.Volume == nil:
		return world.Because(api.CauseClaimUnusable, "claim %q has lost its volume %q", c.Name, c.Claim.Spec.VolumeName)
	case c.Ephemeral && !metav1.IsControlledBy(c.Claim, pod):
		return world.Because(api.CauseClaimUnusable, "claim %q was not made for this pod's ephemeral volume", c.Name)
	}
	return nil
}

func (c *catalogue) boundVolumeCauses(claim constraint.VolumeClaim, host *api.Host) []world.Cause {
	if host == nil || Reaches(host, c.asSeenFrom(host, claim.Volume)) && inZones(host, claim.Volume) {
		return nil
	}
	return world.Because(api.CauseClaimHostMismatch, "host %q does not reach volume %q of claim %q", host.Name,
		claim.Volume.Name, claim.Name)
}
