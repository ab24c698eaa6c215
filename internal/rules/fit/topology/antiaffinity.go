package topology

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const required = "requiredDuringSchedulingIgnoredDuringExecution"

func (w *requirements) parseAntiAffinity(terms []corev1.PodAffinityTerm) (lookups []lookup, invalid *field.Error) {
	for i := range terms {
		t := &terms[i]
		parsed, invalid := parseTerm(w.pod.Namespace, t,
			field.NewPath("spec", "affinity", "podAntiAffinity", required).Index(i))
		if invalid != nil {
			return nil, invalid
		}
		lookups = append(lookups, w.lookUp(identify(w.pod.Namespace, t), t.TopologyKey, parsed))
	}
	return lookups, nil
}

// lookUp is for the pods that all of the terms select.
func (x *index) lookUp(id, key string, terms ...term) lookup {
	return lookup{key, func() *query {
		return x.ask(id, func() *query {
			selects := func(h *world.Holding) bool { return x.allSelect(terms, h.Namespace, h.Labels) }
			return &query{census: newCensus(byKey(key)), selects: selects, anchors: terms[0].anchors(x.podsWith)}
		})
	}}
}

func (x *index) allSelect(terms []term, namespace string, podLabels map[string]string) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return !x.selects(t, namespace, podLabels) })
}

// antiAffinityCauses gives the first conflict that it finds. Replicas of a workload forbid each other many times over.
func (w *requirements) antiAffinityCauses(node *api.Host) []world.Cause {
	for _, l := range w.avoids {
		if near := l.get().near(node); near != nil {
			return conflict(node, l.key, near[0], "a pod that this pod's anti-affinity forbids")
		}
	}
	// kube-scheduler applies a nominated pod's terms only if the pod has terms itself, or a placed pod's select it.
	// To refuse more would be to refuse a node that it chooses again and again. It sends no sets, and there the
	// verdict must not depend on which of the other entries have been placed.
	var byNominee []world.Cause
	nomineesCount := w.inSet || len(w.avoids) > 0 || len(w.affinity.lookups) > 0
	for anchor := range anchorsOf(w.pod.Labels) {
		for r := range w.antiTermsBy[anchor] {
			if !w.selects(r.term, w.pod.Namespace, w.pod.Labels) {
				continue
			}
			owners := w.ownersOf(r)
			near := owners.near(node)
			if nomineesCount = nomineesCount || owners.total > len(near); near == nil {
				continue
			}
			causes := conflict(node, r.key, near[0], "a pod whose anti-affinity forbids this pod")
			if near[0].Source != world.Nominated {
				return causes
			}
			byNominee = causes
		}
	}
	if !nomineesCount {
		return nil
	}
	return byNominee
}

func conflict(node *api.Host, key string, other *world.Holding, what string) []world.Cause {
	return []world.Cause{{
		Type: api.CausePodAntiAffinityConflict, Unsettled: true, OtherUID: other.UID,
		Other:   types.NamespacedName{Namespace: other.Namespace, Name: other.Name},
		Message: fmt.Sprintf("host %q shares %s=%s with %s", node.Name, key, node.Labels[key], what),
	}}
}
