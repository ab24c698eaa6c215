package fit

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Question asks whether a pod could be bound to a host.
type Question struct {
	Host string
	// Without lists cluster pods that are to be taken as gone.
	Without []types.UID
	// Cure also asks whether a refusal is Curable.
	Cure bool
}

// Screening answers a Question.
type Screening struct {
	Result api.BindingResult
	Causes []world.Cause
	// Curable is true if there would be no causes once the pods that the cluster shows on the host were gone.
	Curable bool
}

// Screen answers questions about the pod of a request, whose own host it ignores. It edits nothing.
func Screen(tx *world.Tx, r Request, questions []Question) []Screening {
	tx.NeedCurrent()
	s, missing := resolve(tx, &r)
	if s == nil {
		return slices.Repeat([]Screening{{Result: api.ResultRefused, Causes: missing}}, len(questions))
	}
	c := newChecker(tx, &s.Candidate)
	answers := make([]Screening, len(questions))
	for i, q := range questions {
		r.Host = q.Host
		if verdict, settled := settle(s, &r); settled {
			answers[i] = Screening{Result: verdict.Result, Causes: verdict.Causes}
			continue
		}
		s.Gone = q.Without
		answers[i] = c.screen(q.Host, q.Cure)
	}
	return answers
}

func (c checker) screen(host string, cure bool) Screening {
	answer := Screening{Result: api.ResultRefused, Causes: c.place(host).causes}
	if answer.Causes == nil {
		return Screening{Result: api.ResultBound}
	}
	if !cure || slices.ContainsFunc(answer.Causes, func(c world.Cause) bool {
		return c.Inherent || !api.TraitsOf(c.Type).Curable
	}) {
		return answer
	}
	w := c.tx.World
	visible := slices.DeleteFunc(w.HoldingsOn(host), func(h *world.Holding) bool { return h.Source != world.Seen })
	w.Without(visible, func() { answer.Curable = c.place(host).causes == nil })
	return answer
}
