// Package topology is the constraint of where a cluster pod may be in relation to others: required pod affinity,
// required anti-affinity in both directions, and topology spread.
package topology

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint finds the constraint in a world.
var Constraint = world.Register(newIndex)

// requirements are all that one pod requires.
type requirements struct {
	*index
	pod      *api.Pod
	inSet    bool
	avoids   []lookup
	affinity affinity
	spreads  []spread
	// assumed lists the nominees that count in the pod's favour. It is nil if none does.
	assumed   func() []*world.Holding
	assumedBy map[*query]world.Counts[string]
}

// lookup gives a query as it is now. One that was fetched earlier may have been dropped since.
type lookup struct {
	key string
	get func() *query
}

func (x *index) requirementsOf(c *constraint.Candidate) (w *requirements, invalid *field.Error) {
	w = &requirements{index: x, pod: c.Pod, inSet: c.InSet}
	spec := c.Cluster.Spec
	if spec == nil {
		return w, nil
	}
	if w.avoids, invalid = w.parseAntiAffinity(c.Cluster.AntiAffinity); invalid != nil {
		return nil, invalid
	}
	if spec.Affinity != nil && spec.Affinity.PodAffinity != nil {
		if w.affinity, invalid = w.parseAffinity(
			spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution); invalid != nil {
			return nil, invalid
		}
	}
	w.spreads, invalid = w.parseSpreads(c.Cluster)
	return w, invalid
}

func (x *index) Prepare(tx *world.Tx, c *constraint.Candidate) constraint.Check {
	if c.Cluster == nil || c.Route == constraint.ByCreation {
		return nil
	}
	w, invalid := x.requirementsOf(c)
	if invalid == nil && c.Assuming {
		w.assume(tx.World, c)
	}
	return func(node *api.Host) constraint.Result {
		switch {
		case invalid != nil:
			return constraint.Result{
				Causes: world.Because(api.CauseHostSelectorMismatch, "no host can match the pod's %v", invalid),
			}
		case node == nil:
			return constraint.Result{}
		}
		causes := w.missingKeys(node)
		if causes == nil && !c.InSet {
			causes = slices.Concat(w.affinityCauses(node, nil), w.spreadCauses(node, true))
		}
		return constraint.Result{Causes: append(w.antiAffinityCauses(node), causes...)}
	}
}

func (w *requirements) missingKeys(node *api.Host) []world.Cause {
	keys := w.affinity.lookups
	for _, s := range w.spreads {
		keys = append(slices.Clip(keys), s.lookup)
	}
	for _, l := range keys {
		if _, has := node.Labels[l.key]; !has {
			return world.Because(api.CauseHostSelectorMismatch, "host %q lacks the label %q, which is a topologyKey of the pod",
				node.Name, l.key)
		}
	}
	return nil
}

var _ constraint.Verifier = (*index)(nil)

// Verify judges affinity and spread, which a pod that comes later in its set may put right.
func (x *index) Verify(placements []constraint.Placement) [][]world.Cause {
	all, groups := make([]*requirements, len(placements)), peerGroups{}
	for i, p := range placements {
		if p.Cluster == nil {
			continue
		}
		if all[i], _ = x.requirementsOf(p.Candidate); all[i] != nil {
			groups.add(all[i].affinity, p.Host)
		}
	}
	causes := make([][]world.Cause, len(placements))
	for i, w := range all {
		if node := placements[i].Host; w != nil && w.missingKeys(node) == nil {
			causes[i] = slices.Concat(w.affinityCauses(node, groups[w.affinity.id]), w.spreadCauses(node, false))
		}
	}
	return causes
}
