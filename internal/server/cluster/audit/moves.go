package audit

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/constraint"
)

// move is a pod's arrival on a node or its departure. Without a namespace it is a change to a node.
type move struct {
	at time.Time
	// by is the scheduler of an arrival.
	by, namespace string
	labels        labels.Set
}

// moves are the latest, in a ring.
type moves struct {
	ring   [4096]move
	oldest int
}

func (m *moves) add(next move) { m.ring[m.oldest], m.oldest = next, (m.oldest+1)%len(m.ring) }

// concern reports whether a move that a pod's scheduler may have missed bears on the pod's affinity or spread.
func (m *moves) concern(pod *constraint.ClusterPod, scheduler string, since time.Time) bool {
	if m.ring[m.oldest].at.After(since) {
		return true // Some are forgotten.
	}
	terms := termsOf(pod)
	return slices.ContainsFunc(m.ring[:], func(it move) bool {
		return it.at.After(since) && it.by != scheduler && (it.namespace == "" || slices.ContainsFunc(terms, it.matches))
	})
}

// term selects pods of one namespace, or of any if that is empty.
type term struct {
	namespace string
	selector  labels.Selector
}

func (m move) matches(t term) bool {
	return (t.namespace == "" || t.namespace == m.namespace) && t.selector.Matches(m.labels)
}

func termsOf(pod *constraint.ClusterPod) (terms []term) {
	if pod.Spec == nil {
		return nil
	}
	add := func(namespace string, pods *metav1.LabelSelector) {
		if selector, err := metav1.LabelSelectorAsSelector(pods); err == nil {
			terms = append(terms, term{namespace, selector})
		}
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		add(pod.Pod.Namespace, spread.LabelSelector)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		for _, t := range affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
				add(pod.Pod.Namespace, t.LabelSelector)
			} else {
				add("", t.LabelSelector)
			}
		}
	}
	return terms
}
