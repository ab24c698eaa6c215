package fit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/fit/host"
	"berth.dev/berth/internal/record"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Standing is what can be said of a pod without a look at any host.
type Standing struct {
	// Found is false if there is no such pod.
	Found bool
	// Summary is empty if the pod waits for a host. Hosts then lists those that it could be bound to in principle.
	Summary string
	Causes  []world.Cause
	Hosts   []string
}

// Stand finds out whether the pod of a request waits for a host. It ignores the request's own.
func Stand(tx *world.Tx, r Request) Standing {
	tx.NeedCurrent()
	s, causes := resolve(tx, &r)
	if s == nil && causes[0].Type == api.CausePodNotFound {
		return Standing{}
	}
	if s != nil {
		causes = stateCauses(s)
	}
	if causes != nil {
		return Standing{Found: true, Summary: "no host would take the pod: " + causes[0].Message, Causes: causes}
	}
	stored := tx.World.Record(s.Pod.UID)
	switch {
	case s.Pod.Spec.Host == "" && stored != nil && stored.Status.ClusterPod.Delivery == api.DeliveryHeld:
		return Standing{
			Found:   true,
			Summary: fmt.Sprintf("the guard has let a binding to host %q through, and it has not landed yet", stored.Spec.Host),
		}
	case s.Pod.Spec.Host == "":
		return Standing{Found: true, Hosts: host.Names(tx.World, s.Cluster != nil)}
	case s.Cluster != nil && s.Cluster.Pod.Spec.Host == "" && stored != nil && record.Undelivered(stored):
		return Standing{
			Found: true,
			Summary: fmt.Sprintf("the pod is committed to host %q, and not yet delivered: %s", stored.Spec.Host,
				record.Awaits(stored)),
		}
	}
	return Standing{Found: true, Summary: fmt.Sprintf("the pod is already bound to host %q", s.Pod.Spec.Host)}
}

// maxExamples is for each cause.
const maxExamples = 5

// Explain adds up the causes of the standing's hosts, which are given in the same order. name completes the examples.
func Explain(standing Standing, answers []Screening, name func([]world.Cause) []world.Cause) *api.Explanation {
	explanation, tallies := &api.Explanation{Summary: standing.Summary}, tallies{}
	tallies.add(standing.Causes)
	for i, answer := range answers {
		if tallies.add(answer.Causes); answer.Causes == nil {
			explanation.Hosts = append(explanation.Hosts, standing.Hosts[i])
		}
	}
	var parts []string
	for _, t := range slices.SortedFunc(maps.Values(tallies), func(a, b *tally) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	}) {
		for _, example := range name(t.examples) {
			t.Examples = append(t.Examples, example.Message)
		}
		part := fmt.Sprint(t.Count, " ", t.Reason)
		if len(t.subjects) > 0 {
			part += " (" + strings.Join(sets.List(t.subjects), ", ") + ")"
		}
		explanation.Causes, parts = append(explanation.Causes, t.ExplainedCause), append(parts, part)
	}
	if explanation.Summary == "" {
		taken := fmt.Sprintf("%d of %d hosts would take the pod: ", len(explanation.Hosts), len(answers))
		explanation.Summary = strings.TrimSuffix(taken+strings.Join(parts, ", "), ": ")
	}
	return explanation
}

type tally struct {
	api.ExplainedCause
	subjects sets.Set[string]
	examples []world.Cause
}

type tallies map[metav1.CauseType]*tally

// add takes the causes of one host, which counts once for each type.
func (all tallies) add(causes []world.Cause) {
	for i, c := range causes {
		t := all[c.Type]
		if t == nil {
			t = &tally{ExplainedCause: api.ExplainedCause{Reason: string(c.Type)}, subjects: sets.New[string]()}
			all[c.Type] = t
		}
		if !slices.ContainsFunc(causes[:i], func(earlier world.Cause) bool { return earlier.Type == c.Type }) {
			t.Count++
			t.MayPass = t.MayPass || !slices.ContainsFunc(causes, func(o world.Cause) bool {
				return o.Type == c.Type && !o.MayPass()
			})
		}
		if c.Subject != "" {
			t.subjects.Insert(c.Subject)
		}
		if len(t.examples) < maxExamples && !slices.Contains(t.examples, c) {
			t.examples = append(t.examples, c)
		}
	}
}
