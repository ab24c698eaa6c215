package topology

import (
	"iter"
	"math"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// label is a key and a value. It stands for all pods if the key is empty.
type label struct{ key, value string }

// term selects pods, by their own labels and by their namespace.
type term struct {
	pods       labels.Selector
	namespaces []string
	inSpaces   labels.Selector
}

// parseTerm reads a term of a pod of that namespace.
func parseTerm(namespace string, t *corev1.PodAffinityTerm, at *field.Path) (term, *field.Error) {
	parsed := term{namespaces: t.Namespaces}
	if len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
		parsed.namespaces = []string{namespace}
	}
	var err *field.Error
	if parsed.pods, err = parseSelector(t.LabelSelector, at.Child("labelSelector")); err != nil {
		return term{}, err
	}
	parsed.inSpaces, err = parseSelector(t.NamespaceSelector, at.Child("namespaceSelector"))
	return parsed, err
}

// parseSelector gives a selector of nothing for nil.
func parseSelector(selector *metav1.LabelSelector, at *field.Path) (labels.Selector, *field.Error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, field.Invalid(at, field.OmitValueType{}, err.Error())
	}
	return parsed, nil
}

// identify is equal for the terms that select the same pods by the same key, as those of one workload do.
func identify(namespace string, t *corev1.PodAffinityTerm) string {
	encoded, _ := t.Marshal() // It cannot fail.
	return namespace + "/" + string(encoded)
}

// anchors lists labels of which every pod that the term selects has exactly one.
func (t term) anchors(podsWith func(label) int) []label {
	requirements, selectsAny := t.pods.Requirements()
	if !selectsAny {
		return nil
	}
	best, fewest := []label{{}}, math.MaxInt
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.In {
			continue
		}
		var option []label
		pods := 0
		for value := range r.Values() {
			option = append(option, label{r.Key(), value})
			pods += podsWith(label{r.Key(), value})
		}
		if pods < fewest {
			best, fewest = option, pods
		}
	}
	return best
}

// anchorsOf yields the anchors that may lead to a pod with these labels.
func anchorsOf(podLabels map[string]string) iter.Seq[label] {
	return func(yield func(label) bool) {
		for key, value := range podLabels {
			if !yield(label{key, value}) {
				return
			}
		}
		yield(label{})
	}
}
