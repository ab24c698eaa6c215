package ledger

import (
	"context"
	"slices"
	"time"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Screen answers questions about where a pod could be bound, a lane's slice at a time.
// The answers may be of different moments during the call.
func (l *Ledger) Screen(
	ctx context.Context, r fit.Request, questions []fit.Question,
) (answers []fit.Screening, err error) {
	for len(answers) < len(questions) {
		left := questions[len(answers):]
		more, err := Decide(ctx, l, Options{DryRun: true, Lane: screeningLane}, func(tx *world.Tx) (more []fit.Screening) {
			// Each part is as large as those before it together, so the last takes about one more slice at most.
			for began := time.Now(); len(more) < len(left) && time.Since(began) < laneSlice/2 && tx.Steps() < world.Slice; {
				more = append(more, fit.Screen(tx, r, left[len(more):min(2*len(more)+1, len(left))])...)
			}
			return more
		})
		if err != nil {
			return nil, err
		}
		answers = append(answers, more...)
	}
	return answers, nil
}

// ExplainPod says where one of berth's own pods could go, and why not elsewhere.
// It returns nil if there is no such pod.
func (l *Ledger) ExplainPod(ctx context.Context, q fit.Inquiry) (*api.Explanation, error) {
	return l.Explain(ctx, q, slices.Clone)
}

// Explain is ExplainPod for the pod of any request. name completes the causes that are given as examples.
func (l *Ledger) Explain(
	ctx context.Context, q fit.Inquiry, name func([]world.Cause) []world.Cause,
) (*api.Explanation, error) {
	standing, err := Decide(ctx, l, Options{DryRun: true}, func(tx *world.Tx) fit.Standing { return fit.Stand(tx, q) })
	if !standing.Found {
		return nil, err
	}
	slices.Sort(standing.Hosts)
	questions := make([]fit.Question, len(standing.Hosts))
	for i, name := range standing.Hosts {
		questions[i].Host = name
	}
	answers, err := l.Screen(ctx, q.Request, questions)
	if err != nil {
		return nil, err
	}
	return fit.Explain(q, standing, answers, name), nil
}
