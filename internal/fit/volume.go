package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// VolumeClaim is a PersistentVolumeClaim that a cluster pod names, and what it refers to.
type VolumeClaim struct {
	Name string
	// Ephemeral is true if the claim must have been made for this pod.
	Ephemeral bool
	// Claim is nil if there is none. So are its Class, and the Volume that it is bound to.
	Claim  *corev1.PersistentVolumeClaim
	Class  *storagev1.StorageClass
	Volume *corev1.PersistentVolume
}

func (p *ClusterPod) claimNames() []string {
	var names []string
	for _, c := range p.Claims {
		names = append(names, c.Name)
	}
	return names
}

// ClaimBound reports whether the cluster has finished binding a claim.
func ClaimBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted)
}

// ReachesVolume applies a volume's node affinity.
func ReachesVolume(host *api.Host, pv *corev1.PersistentVolume) bool {
	return volume.CheckNodeAffinity(pv, host.Labels) == nil
}

// MatchVolume returns the volume that Kubernetes would give a claim on a host, or nil.
func MatchVolume(
	claim *corev1.PersistentVolumeClaim, host *api.Host, volumes ...*corev1.PersistentVolume,
) *corev1.PersistentVolume {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: host.Labels}}
	// The only error is for a malformed selector, which matches nothing.
	pv, _ := volume.FindMatchingVolume(claim, volumes, node, nil, true, true)
	return pv
}

// planVolumes checks a cluster pod's claims, and finds volumes for those that wait for a host. The host may be nil.
func planVolumes(w *World, pod *ClusterPod, host *api.Host) ([]api.VolumeReservation, []Cause) {
	var waiting []VolumeClaim
	var causes []Cause
	for _, c := range pod.Claims {
		if unusable := unusableCauses(pod.Pod, c); unusable != nil {
			causes = append(causes, unusable...)
			continue
		}
		if slices.Contains(c.Claim.Spec.AccessModes, corev1.ReadWriteOncePod) && w.volumes.users[nameOf(c.Claim)] > 0 {
			causes = append(causes,
				cause(api.CauseClaimInUse, "claim %q is ReadWriteOncePod, and another live pod uses it", c.Name))
		}
		switch {
		case ClaimBound(c.Claim):
			causes = append(causes, boundVolumeCauses(c, host)...)
		case c.Claim.Spec.VolumeName != "" || !waitsForHost(c.Class):
			causes = append(causes,
				cause(api.CauseUnboundImmediateClaim, "claim %q is not bound yet, and does not wait for a pod", c.Name))
		default:
			waiting = append(waiting, c)
		}
	}
	if host == nil {
		return nil, causes
	}
	reservations, unserved := reserve(w, waiting, host)
	return reservations, append(causes, unserved...)
}

func nameOf(claim *corev1.PersistentVolumeClaim) types.NamespacedName {
	return types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}
}

func waitsForHost(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil &&
		*class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

func unusableCauses(pod *api.Pod, c VolumeClaim) []Cause {
	switch {
	case c.Claim == nil:
		return []Cause{cause(api.CauseClaimNotFound, "claim %q not found", c.Name)}
	case c.Claim.DeletionTimestamp != nil:
		return []Cause{cause(api.CauseClaimUnusable, "claim %q is being deleted", c.Name)}
	case c.Claim.Status.Phase == corev1.ClaimLost || ClaimBound(c.Claim) && c.Volume == nil:
		return []Cause{cause(api.CauseClaimUnusable, "claim %q has lost its volume %q", c.Name, c.Claim.Spec.VolumeName)}
	case c.Ephemeral && !metav1.IsControlledBy(c.Claim, pod):
		return []Cause{cause(api.CauseClaimUnusable, "claim %q was not made for this pod's ephemeral volume", c.Name)}
	}
	return nil
}

func boundVolumeCauses(c VolumeClaim, host *api.Host) []Cause {
	if host == nil || ReachesVolume(host, c.Volume) {
		return nil
	}
	return []Cause{
		cause(api.CauseClaimHostMismatch, "host %q does not reach volume %q of claim %q", host.Name, c.Volume.Name, c.Name),
	}
}

// reserve serves the smallest claim first, as kube-scheduler does.
func reserve(w *World, claims []VolumeClaim, host *api.Host) ([]api.VolumeReservation, []Cause) {
	slices.SortStableFunc(claims, func(a, b VolumeClaim) int {
		return a.Claim.Spec.Resources.Requests.Storage().Cmp(*b.Claim.Spec.Resources.Requests.Storage())
	})
	var reservations []api.VolumeReservation
	var causes []Cause
	for _, c := range claims {
		name, obstacle := chooseVolume(w, c, host, reservations)
		if obstacle != "" {
			causes = append(causes,
				cause(api.CauseNoMemberAvailable, "claim %q can have no volume on host %q: %s", c.Name, host.Name, obstacle))
			continue
		}
		reservations = append(reservations, api.VolumeReservation{Claim: c.Name, ClaimUID: c.Claim.UID, Volume: name})
	}
	return reservations, causes
}

// chooseVolume names a volume, or none if one is to be provisioned, or else says what stands in the way.
func chooseVolume(w *World, c VolumeClaim, host *api.Host, taken []api.VolumeReservation) (name, obstacle string) {
	for key := range w.volumes.claimHolders[c.Claim.UID] {
		return share(w, w.Pod(key), c, host)
	}
	if node, ordered := c.Claim.Annotations[volume.AnnSelectedNode]; ordered {
		if node != host.Name {
			return "", "its volume is being provisioned for node " + node
		}
		return "", provisioningObstacle(c.Class, host)
	}
	// Without a node, only a volume that is promised to the claim matches.
	// The cluster will bind that one whatever berth does.
	promised := w.volumes.promisedTo(nameOf(c.Claim))
	if pv, _ := volume.FindMatchingVolume(c.Claim, promised, nil, nil, true, true); pv != nil {
		if !ReachesVolume(host, pv) {
			return "", "the host does not reach volume " + pv.Name + ", whose claimRef names it"
		}
		return pv.Name, ""
	}
	if pv := w.volumes.smallestMatch(c, host, taken); pv != nil {
		return pv.Name, ""
	}
	if obstacle := provisioningObstacle(c.Class, host); obstacle != "" {
		return "", "no free volume matches, and " + obstacle
	}
	return "", ""
}

// share repeats the reservation that another pod has made for the same claim, so that it outlasts that pod's record.
func share(w *World, holder *api.Pod, c VolumeClaim, host *api.Host) (name, obstacle string) {
	reservations := holder.Status.ClusterPod.Reservations
	name = reservations[slices.IndexFunc(reservations, func(r api.VolumeReservation) bool {
		return r.ClaimUID == c.Claim.UID
	})].Volume
	if name == "" && holder.Spec.Host != host.Name {
		return "", "its volume is being provisioned for node " + holder.Spec.Host
	}
	if pv := w.volumes.all[name]; name != "" && (pv == nil || !ReachesVolume(host, pv)) {
		return "", "the host does not reach volume " + name + ", which is reserved for it"
	}
	return name, ""
}

func provisioningObstacle(class *storagev1.StorageClass, host *api.Host) string {
	if class.Provisioner == "" || class.Provisioner == volume.NotSupportedProvisioner {
		return "class " + class.Name + " has no provisioner"
	}
	within := func(term corev1.TopologySelectorTerm) bool { return inTopology(host, term) }
	if len(class.AllowedTopologies) > 0 && !slices.ContainsFunc(class.AllowedTopologies, within) {
		return "the host is outside the allowed topologies of class " + class.Name
	}
	return ""
}

func inTopology(host *api.Host, term corev1.TopologySelectorTerm) bool {
	for _, wanted := range term.MatchLabelExpressions {
		if value, ok := host.Labels[wanted.Key]; !ok || !slices.Contains(wanted.Values, value) {
			return false
		}
	}
	return len(term.MatchLabelExpressions) > 0
}
