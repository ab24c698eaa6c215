package fit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Inquiry asks where the pod of a request could go. The request's own host is ignored.
type Inquiry struct {
	Request
	// Hosts selects the hosts to ask.
	Hosts labels.Selector
	// All asks for every example, and for the answer of each host.
	All bool
}

// Standing is what can be said of a pod without a look at any host.
type Standing struct {
	// Found is false if there is no such pod.
	Found bool
	// Summary is empty if the pod waits for a host.
	Summary string
	Causes  []world.Cause
	// Hosts lists those to ask.
	Hosts []string
}

// Stand finds out whether a pod waits for a host.
func Stand(tx *world.Tx, q Inquiry) Standing {
	tx.NeedCurrent()
	s, causes := resolve(tx, &q.Request)
	if s == nil && causes[0].Type == api.CausePodNotFound || s != nil && world.UIDCauses(s.Pod, q.Preconditions) != nil {
		return Standing{}
	}
	if s != nil {
		causes = stateCauses(s)
	}
	standing := Standing{Found: true, Causes: causes}
	if causes != nil {
		standing.Summary = "no host would take the pod: " + causes[0].Message
	} else {
		standing.Summary = whereabouts(tx.World, s)
	}
	if standing.Summary == "" || q.All {
		standing.Hosts = slices.DeleteFunc(host.Names(tx.World, s != nil && s.Cluster != nil), func(name string) bool {
			return !q.Hosts.Matches(labels.Set(tx.World.Host(name).Labels))
		})
	}
	return standing
}

// whereabouts is empty for a pod that waits for a host.
func whereabouts(w *world.World, s *subject) string {
	switch reserved := reservation.Hosts(w, s.Pod.UID); {
	case s.Pod.Spec.Host == "" && reserved != nil:
		return fmt.Sprintf("the guard has let a binding to host %q through, and it has not landed yet",
			reserved[len(reserved)-1])
	case s.Pod.Spec.Host == "":
		return ""
	case s.undelivered(api.DeliveryPending):
		return fmt.Sprintf("the pod is committed to host %q, and not yet delivered: %s", s.Pod.Spec.Host,
			record.Awaits(s.stored))
	}
	return fmt.Sprintf("the pod is already bound to host %q", s.Pod.Spec.Host)
}

// maxExamples is for each cause, unless all are asked for.
const maxExamples = 5

// Explain adds up the causes of the standing's hosts, whose answers are given in the same order. name completes causes.
func Explain(
	q Inquiry, standing Standing, answers []Screening, name func([]world.Cause) []world.Cause,
) *api.Explanation {
	explanation, all := &api.Explanation{Summary: standing.Summary}, tallies{}
	explanation.Namespace, explanation.Name = q.Namespace, q.Pod
	for i := 0; q.All && i < len(answers); i++ {
		explanation.Answers = append(explanation.Answers, api.HostAnswer{
			Host: standing.Hosts[i], Result: answers[i].Result, Causes: world.StatusCauses(name(answers[i].Causes), ""),
		})
	}
	if all.add(standing.Causes, q.All); standing.Summary != "" {
		explanation.Causes, _ = all.list(name)
		return explanation
	}
	for i, answer := range answers {
		if answer.Causes == nil {
			explanation.Hosts = append(explanation.Hosts, standing.Hosts[i])
		}
	}
	// The hosts that came closest give the examples.
	for _, answer := range slices.SortedStableFunc(slices.Values(answers), func(a, b Screening) int {
		return cmp.Compare(len(a.Causes), len(b.Causes))
	}) {
		// What else is wrong with a host that the pod did not ask for would only hide those that it did.
		if i := slices.IndexFunc(answer.Causes, func(c world.Cause) bool { return c.Type == unasked }); i >= 0 {
			answer.Causes = answer.Causes[i : i+1]
		}
		all.add(answer.Causes, q.All)
	}
	if t := all[unasked]; t != nil && int(t.Count) < len(answers) && !q.All {
		t.examples = nil
	}
	var parts string
	explanation.Causes, parts = all.list(name)
	explanation.HostsAsked, explanation.HostsWilling = new(int32(len(answers))), int32(len(explanation.Hosts))
	explanation.Summary = strings.TrimSuffix(
		fmt.Sprintf("%d of %d hosts would take the pod: %s", len(explanation.Hosts), len(answers), parts), ": ")
	return explanation
}

// unasked is the cause against the hosts that the pod's own selectors rule out.
const unasked = api.CauseHostSelectorMismatch

type tally struct {
	api.ExplainedCause
	subjects sets.Set[string]
	examples []world.Cause
	shown    sets.Set[world.Cause]
}

type tallies map[metav1.CauseType]*tally

// add takes the causes of one host, which counts once for each type.
func (all tallies) add(causes []world.Cause, everyExample bool) {
	for i, c := range causes {
		t := all[c.Type]
		if t == nil {
			t = &tally{ExplainedCause: api.ExplainedCause{Reason: string(c.Type)}, subjects: sets.New[string](),
				shown: sets.New[world.Cause]()}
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
		if (everyExample || len(t.examples) < maxExamples) && !t.shown.Has(c) {
			t.examples, t.shown = append(t.examples, c), t.shown.Insert(c)
		}
	}
}

// list puts the commonest cause first, and unasked last. It also gives them on one line.
func (all tallies) list(name func([]world.Cause) []world.Cause) (causes []api.ExplainedCause, line string) {
	rank := func(t *tally) int32 {
		if t == all[unasked] {
			return 0
		}
		return t.Count
	}
	var parts []string
	for _, t := range slices.SortedFunc(maps.Values(all), func(a, b *tally) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.Reason, b.Reason))
	}) {
		for _, example := range name(t.examples) {
			t.Examples = append(t.Examples, example.Message)
		}
		part := fmt.Sprint(t.Count, " ", t.Reason)
		if len(t.subjects) > 0 {
			part += " (" + strings.Join(sets.List(t.subjects), ", ") + ")"
		}
		causes, parts = append(causes, t.ExplainedCause), append(parts, part)
	}
	return causes, strings.Join(parts, ", ")
}
