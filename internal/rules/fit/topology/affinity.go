package topology

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// affinity is a pod's required terms. As in kube-scheduler, only a pod that all of them select counts for any.
type affinity struct {
	id      string
	lookups []lookup
	// selectsSelf lets the pod be the first of its group.
	selectsSelf bool
}

func (w *requirements) parseAffinity(terms []corev1.PodAffinityTerm) (a affinity, invalid *field.Error) {
	parsed := make([]term, len(terms))
	for i := range terms {
		at := field.NewPath("spec", "affinity", "podAffinity", required).Index(i)
		if parsed[i], invalid = parseTerm(w.pod.Namespace, &terms[i], at); invalid != nil {
			return affinity{}, invalid
		}
		a.id += strconv.Quote(identify(w.pod.Namespace, &terms[i]))
	}
	for _, t := range terms {
		a.lookups = append(a.lookups, w.lookUp(a.id+t.TopologyKey, t.TopologyKey, parsed...))
	}
	a.selectsSelf = w.allSelect(parsed, w.pod.Namespace, w.pod.Labels)
	return a, nil
}

// peers are the pods of one set that have the same affinity and satisfy it for each other, by domain of each term.
// They cannot all lean on one another: one of them must have been placed first.
type peers []world.Counts[string]

type peerGroups map[string]peers

func (groups peerGroups) add(a affinity, node *api.Host) {
	if !a.selectsSelf {
		return
	}
	for i, l := range a.lookups {
		if i == len(groups[a.id]) {
			groups[a.id] = append(groups[a.id], world.Counts[string]{})
		}
		groups[a.id][i].Count(node.Labels[l.key], true)
	}
}

func (w *requirements) affinityCauses(node *api.Host, group peers) []world.Cause {
	first, unmet := w.affinity.selectsSelf, ""
	for i, l := range w.affinity.lookups {
		q := l.get()
		near, anywhere := len(q.near(node)), q.total
		if group != nil && w.affinity.selectsSelf {
			here := group[i][node.Labels[l.key]]
			near, anywhere = near-here, anywhere-here
		}
		// Nominees that select themselves could lean on each other, and start a second group.
		assumed := !w.affinity.selectsSelf && w.assumedIn(q)[node.Labels[l.key]] > 0
		if first = first && anywhere == 0; near == 0 && !assumed {
			unmet = l.key
		}
	}
	if unmet == "" || first {
		return nil
	}
	return []world.Cause{{
		Type: api.CausePodAffinityUnsatisfied, Unsettled: true,
		Message: fmt.Sprintf("host %q shares %s=%s with no pod that the pod's affinity requires", node.Name, unmet,
			node.Labels[unmet]),
	}}
}
