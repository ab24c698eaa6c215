package place

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// mightHold is false only if the pods cannot fit some nodes: there are too few places for one shape, or too little of a
// resource for all. usable may be nil.
func (s *search) mightHold(nodes []fwk.NodeInfo, usable func(*shape, fwk.NodeInfo) bool) bool {
	total := map[corev1.ResourceName]float64{}
	for _, each := range s.shapes {
		missing := len(each.pods)
		for i := 0; missing > 0; i++ {
			if i == len(nodes) {
				return false
			}
			if holds := each.holds(nodes[i]); holds > 0 && (usable == nil || usable(each, nodes[i])) {
				missing -= holds
			}
		}
		for _, n := range each.needs {
			total[n.resource] += float64(n.amount) * float64(len(each.pods))
		}
	}
	for resource, missing := range total {
		for i := 0; missing > 0; i++ {
			if i == len(nodes) {
				return false
			}
			missing -= float64(max(cluster.Free(nodes[i], resource), 0))
		}
	}
	return true
}

// byTheNodeAlone has the plugins whose refusal of an empty node no other pod can change.
var byTheNodeAlone = []string{
	names.NodeName, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit,
}

// Verdict is what can be said of a request without a search.
type Verdict struct {
	// Defect is as in a Result.
	Defect string
	// TooLarge is true only if the pods would not fit the empty cluster. It rests on counting, and never on a search that
	// found nothing.
	TooLarge bool
}

// Judge explains a request for which no plan was found.
func Judge(ctx context.Context, p *plugins.Plugins, r Request) Verdict {
	s := newSearch(p, cluster.Scene{Layer: p.View.Empty, Later: true}, r)
	cycles := map[*shape]*plugins.Cycle{}
	for _, each := range s.shapes {
		if cycles[each] = s.begin(ctx, each.pods[0]); s.defect != "" {
			return Verdict{Defect: s.defect}
		}
	}
	usable := func(each *shape, node fwk.NodeInfo) bool {
		if cycles[each] == nil {
			return true
		}
		status := cycles[each].Filter(ctx, node)
		return !status.IsRejected() || !slices.Contains(byTheNodeAlone, status.Plugin())
	}
	return Verdict{TooLarge: !slices.ContainsFunc(Domains(s.scene.Layer, r), func(nodes []fwk.NodeInfo) bool {
		return s.mightHold(nodes, usable)
	})}
}
