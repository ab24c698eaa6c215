package host

import (
	"slices"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// featureCauses holds the features that a cluster pod needs against those that its node declares.
// One that no node declares is not checked, since the cluster may have declarations turned off.
func (x *index) featureCauses(c *constraint.Candidate, host *api.Host) (causes []world.Cause) {
	// A kubelet that declares nothing does not check.
	if c.Cluster == nil || c.Route == constraint.ByCreation && len(host.Status.Features) == 0 {
		return nil
	}
	for _, feature := range c.Cluster.Features {
		if x.declared[feature] > 0 && !slices.Contains(host.Status.Features, feature) {
			causes = append(causes, world.Because(api.CauseHostSelectorMismatch,
				"host %q does not declare the feature %s, which the pod needs", host.Name, feature)...)
		}
	}
	return causes
}
