// Package volume is the constraint of a cluster pod's volumes: reach, access modes and reservations.
package volume

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint finds the constraint in a world.
var Constraint = world.Register(newCatalogue)

func (c *catalogue) Prepare(_ *world.Tx, pod *constraint.Candidate) constraint.Check {
	if pod.Cluster == nil || len(pod.Cluster.Claims) == 0 {
		return nil
	}
	return func(host *api.Host) constraint.Result {
		reservations, causes := planVolumes(c, pod.Cluster, host)
		return constraint.Result{Causes: causes, Take: func(record *api.Pod, given *constraint.Given) {
			record.Status.ClusterPod.Reservations = reservations
			for _, r := range reservations {
				list := &given.Static
				if r.Volume == "" {
					list = &given.Dynamic
				}
				*list = append(*list, api.ClaimBinding{Claim: r.Claim, Member: r.Volume})
			}
		}}
	}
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

// planVolumes checks a cluster pod's claims, and finds volumes for those that wait for a host. The host may be nil.
func planVolumes(all *catalogue, pod *constraint.ClusterPod, host *api.Host) ([]api.VolumeReservation, []world.Cause) {
	var waiting []constraint.VolumeClaim
	var causes []world.Cause
	for _, c := range pod.Claims {
		if unusable := unusableCauses(pod.Pod, c); unusable != nil {
			causes = append(causes, unusable...)
			continue
		}
		if slices.Contains(c.Claim.Spec.AccessModes, corev1.ReadWriteOncePod) && all.users[nameOf(c.Claim)] > 0 {
			causes = append(causes,
				world.Because(api.CauseClaimInUse, "claim %q is ReadWriteOncePod, and another live pod uses it", c.Name)...)
		}
		switch {
		case ClaimBound(c.Claim):
			causes = append(causes, boundVolumeCauses(c, host)...)
		case c.Claim.Spec.VolumeName != "" || !waitsForHost(c.Class):
			causes = append(causes,
				world.Because(api.CauseUnboundImmediateClaim, "claim %q is not bound yet, and does not wait for a pod", c.Name)...)
		default:
			waiting = append(waiting, c)
		}
	}
	if host == nil {
		return nil, causes
	}
	reservations, unserved := reserve(all, waiting, host)
	return reservations, append(causes, unserved...)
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

func boundVolumeCauses(c constraint.VolumeClaim, host *api.Host) []world.Cause {
	if host == nil || Reaches(host, c.Volume) {
		return nil
	}
	return world.Because(api.CauseClaimHostMismatch, "host %q does not reach volume %q of claim %q", host.Name,
		c.Volume.Name, c.Name)
}

// reserve serves the smallest claim first, as kube-scheduler does.
func reserve(all *catalogue, claims []constraint.VolumeClaim, host *api.Host) ([]api.VolumeReservation, []world.Cause) {
	slices.SortStableFunc(claims, func(a, b constraint.VolumeClaim) int {
		return a.Claim.Spec.Resources.Requests.Storage().Cmp(*b.Claim.Spec.Resources.Requests.Storage())
	})
	var reservations []api.VolumeReservation
	var causes []world.Cause
	for _, c := range claims {
		name, obstacle := chooseVolume(all, c, host, reservations)
		if obstacle != "" {
			causes = append(causes,
				world.Because(api.CauseNoMemberAvailable, "claim %q can have no volume on host %q: %s", c.Name, host.Name,
					obstacle)...)
			continue
		}
		reservations = append(reservations, api.VolumeReservation{Claim: c.Name, ClaimUID: c.Claim.UID, Volume: name})
	}
	return reservations, causes
}

// chooseVolume names a volume, or none if one is to be provisioned, or else says what stands in the way.
func chooseVolume(
	all *catalogue, c constraint.VolumeClaim, host *api.Host, taken []api.VolumeReservation,
) (name, obstacle string) {
	for holder := range all.claimHolders[c.Claim.UID] {
		return share(all, holder, c, host)
	}
	if node, ordered := c.Claim.Annotations[storagehelpers.AnnSelectedNode]; ordered {
		if node != host.Name {
			return "", "its volume is being provisioned for node " + node
		}
		return "", provisioningObstacle(c.Class, host)
	}
	// Without a node, only a volume that is promised to the claim matches.
	// The cluster will bind that one whatever berth does.
	promised := all.promisedTo(nameOf(c.Claim))
	if pv, _ := storagehelpers.FindMatchingVolume(c.Claim, promised, nil, nil, true, true); pv != nil {
		if !Reaches(host, pv) {
			return "", "the host does not reach volume " + pv.Name + ", whose claimRef names it"
		}
		return pv.Name, ""
	}
	if pv := all.smallestMatch(c, host, taken); pv != nil {
		return pv.Name, ""
	}
	if obstacle := provisioningObstacle(c.Class, host); obstacle != "" {
		return "", "no free volume matches, and " + obstacle
	}
	return "", ""
}

// share repeats the reservation that another pod has made for the same claim, so that it outlasts that pod's record.
func share(all *catalogue, holder *api.Pod, c constraint.VolumeClaim, host *api.Host) (name, obstacle string) {
	reservations := holder.Status.ClusterPod.Reservations
	name = reservations[slices.IndexFunc(reservations, func(r api.VolumeReservation) bool {
		return r.ClaimUID == c.Claim.UID
	})].Volume
	if name == "" && holder.Spec.Host != host.Name {
		return "", "its volume is being provisioned for node " + holder.Spec.Host
	}
	if pv := all.byName[name]; name != "" && (pv == nil || !Reaches(host, pv)) {
		return "", "the host does not reach volume " + name + ", which is reserved for it"
	}
	return name, ""
}

func provisioningObstacle(class *storagev1.StorageClass, host *api.Host) string {
	if class.Provisioner == "" || class.Provisioner == storagehelpers.NotSupportedProvisioner {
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
