package topology

import (
	"slices"
	"sync"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
)

// assume lets the nominees count in a pod's favour. Its scheduler may have counted them as placed, and they may wait
// for minutes, so the pod cannot wait for them. If one never lands, affinity or spread is as it would be without berth.
func (w *requirements) assume(view *world.World, c *constraint.Candidate) {
	w.assumed = sync.OnceValue(func() []*world.Holding {
		return slices.DeleteFunc(view.Nominations(), func(h *world.Holding) bool { return h.UID == c.Pod.UID })
	})
	w.assumedBy = map[*query]world.Counts[string]{}
}

// assumedIn counts, by domain, the nominees that a query selects. It is empty unless they count for the pod.
func (w *requirements) assumedIn(q *query) world.Counts[string] {
	if counts, known := w.assumedBy[q]; known || w.assumed == nil {
		return counts
	}
	counts := world.Counts[string]{}
	for _, h := range w.assumed() {
		if node := w.nodes[h.Host]; node != nil && q.selects(h) {
			if domain, included := q.domainOf(node); included {
				counts.Count(domain, true)
			}
		}
	}
	w.assumedBy[q] = counts
	return counts
}
