package fit

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/world"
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
	Causes []world.Cause
	// Curable is true if there would be no causes once the pods that the cluster shows on the host were gone.
	Curable bool
}

// Screen answers questions about the pod of a request, whose own host it ignores. It edits nothing.
func Screen(tx *world.Tx, r Request, questions []Question) []Screening {
	tx.NeedCurrent()
	s, missing := resolve(tx, &r)
	if s == nil {
		return slices.Repeat([]Screening{{Causes: missing}}, len(questions))
	}
	c := newChecker(tx, &s.Candidate)
	answers := make([]Screening, len(questions))
	for i, q := range questions {
		r.Host = q.Host
		if verdict, settled := settle(s, &r); settled {
			answers[i].Causes = verdict.Causes
			continue
		}
		s.Gone = q.Without
		answers[i] = c.screen(q.Host, q.Cure)
	}
	return answers
}

func (c checker) screen(host string, cure bool) Screening {
	answer := Screening{Causes: c.place(host).causes}
	if !cure || answer.Causes == nil || slices.ContainsFunc(answer.Causes, func(c world.Cause) bool {
		return !c.MayPass()
	}) {
		return answer
	}
	w := c.tx.World
	visible := slices.DeleteFunc(w.HoldingsOn(host), func(h *world.Holding) bool { return h.Source != world.Seen })
	w.Without(visible, func() { answer.Curable = c.place(host).causes == nil })
	return answer
}
