package volume

import (
	"slices"

	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reserve serves the smallest claim first, as kube-scheduler does.
func (c *catalogue) reserve(
	claims []constraint.VolumeClaim, host *api.Host, chosen map[string]string,
) ([]api.VolumeReservation, []world.Cause) {
	slices.SortStableFunc(claims, func(a, b constraint.VolumeClaim) int {
		return a.Claim.Spec.Resources.Requests.Storage().Cmp(*b.Claim.Spec.Resources.Requests.Storage())
	})
	var reservations []api.VolumeReservation
	var causes []world.Cause
	for _, claim := range claims {
		name, matched := chosen[claim.Name]
		var obstacle string
		if !matched {
			name, obstacle = c.choose(claim, host, reservations)
		}
		if obstacle != "" {
			causes = append(causes,
				world.Because(api.CauseNoMemberAvailable, "claim %q can have no volume on host %q: %s", claim.Name, host.Name,
					obstacle)...)
			continue
		}
		reservations = append(reservations, api.VolumeReservation{Claim: claim.Name, ClaimUID: claim.Claim.UID, Volume: name})
	}
	return reservations, causes
}

// choose names a volume, or none if one is to be provisioned, or else says what stands in the way.
func (c *catalogue) choose(
	claim constraint.VolumeClaim, host *api.Host, taken []api.VolumeReservation,
) (name, obstacle string) {
	if name, obstacle, fixed := c.predetermined(claim, host); fixed {
		return name, obstacle
	}
	if pv := c.smallestMatch(claim, host, taken); pv != nil {
		return pv.Name, ""
	}
	if obstacle := c.provisioningObstacle(claim, host); obstacle != "" {
		return "", "no free volume matches, and " + obstacle
	}
	return "", ""
}

// predetermined is choose for a claim that has no choice left, if this is one.
func (c *catalogue) predetermined(claim constraint.VolumeClaim, host *api.Host) (name, obstacle string, fixed bool) {
	for holder := range c.claimHolders[claim.Claim.UID] {
		name, obstacle = share(c, holder, claim, host)
		return name, obstacle, true
	}
	if node, ordered := claim.Claim.Annotations[storagehelpers.AnnSelectedNode]; ordered {
		if node != host.Name {
			return "", "its volume is being provisioned for node " + node, true
		}
		return "", c.provisioningObstacle(claim, host), true
	}
	// Without a node, only a volume that is promised to the claim matches.
	// The cluster will bind that one whatever berth does.
	pv, _ := storagehelpers.FindMatchingVolume(claim.Claim, c.promisedTo(nameOf(claim.Claim)), nil, nil, true, true)
	switch {
	case pv == nil:
		return "", "", false
	case !Reaches(host, pv):
		return "", "the host does not reach volume " + pv.Name + ", whose claimRef names it", true
	}
	return pv.Name, "", true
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
