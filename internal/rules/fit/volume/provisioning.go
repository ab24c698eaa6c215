package volume

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// capacities is what storage drivers say that they can still provision, and where.
type capacities struct {
	// reporting has the drivers that publish it.
	reporting world.Counts[string]
	byGroup   world.MultiMap[hostGroup, *storagev1.CSIStorageCapacity]
}

func (c capacities) account(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *storagev1.CSIDriver:
		if ptr.Deref(obj.Spec.StorageCapacity, false) {
			c.reporting.Count(obj.Name, present)
		}
	case *storagev1.CSIStorageCapacity:
		if obj.NodeTopology == nil {
			return // No node has access to it.
		}
		group := hostGroup{class: obj.StorageClassName}
		if wanted := obj.NodeTopology.MatchLabels; len(wanted) > 0 {
			group.key = slices.MinFunc(slices.Sorted(maps.Keys(wanted)), func(a, b string) int {
				return breadth[a] - breadth[b]
			})
			group.value = wanted[group.key]
		}
		c.byGroup.Set(group, obj, present)
	}
}

// suffice goes by the driver's last report, as kube-scheduler does. Nothing is taken off for volumes ordered since.
func (c capacities) suffice(claim constraint.VolumeClaim, host *api.Host) bool {
	size, sized := claim.Claim.Spec.Resources.Requests[corev1.ResourceStorage]
	if !sized || c.reporting[claim.Class.Provisioner] == 0 {
		return true
	}
	for _, group := range groupsOf(claim.Class.Name, host) {
		for capacity := range c.byGroup[group] {
			most := cmp.Or(capacity.MaximumVolumeSize, capacity.Capacity)
			if most != nil && most.Cmp(size) >= 0 && world.Selector(capacity.NodeTopology).Matches(labels.Set(host.Labels)) {
				return true
			}
		}
	}
	return false
}

// provisioningObstacle says why no volume can be made for a claim on a host, if none can.
func (c *catalogue) provisioningObstacle(claim constraint.VolumeClaim, host *api.Host) string {
	class := claim.Class
	within := func(term corev1.TopologySelectorTerm) bool { return inTopology(host, term) }
	switch {
	case class.Provisioner == "" || class.Provisioner == storagehelpers.NotSupportedProvisioner:
		return "class " + class.Name + " has no provisioner"
	case len(class.AllowedTopologies) > 0 && !slices.ContainsFunc(class.AllowedTopologies, within):
		return "the host is outside the allowed topologies of class " + class.Name
	case !c.capacities.suffice(claim, host):
		return "no CSIStorageCapacity of class " + class.Name + " has room there"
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
