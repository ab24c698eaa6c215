package extender

import (
	"context"
	"slices"
	"time"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/server/cluster/core"
)

// settlePause is the wait before every node is turned down. kube-scheduler may have heard of a freed node a moment
// before berth, and it does not try a rejected pod again until something else happens in the cluster.
const settlePause = 100 * time.Millisecond

func (e Extender) screen(ctx context.Context, pod *core.Pod, questions []fit.Question) ([]fit.Screening, error) {
	answers, err := e.Decider.Screen(ctx, pod, questions)
	if len(answers) == 0 || anyPasses(answers) {
		return answers, err
	}
	select {
	case <-ctx.Done():
		return answers, nil
	case <-time.After(settlePause):
	}
	pod, _ = e.Decider.Cluster.WithUnknownParts(ctx, pod) // The scheduler's copy will do.
	return e.Decider.Screen(ctx, pod, questions)
}

func anyPasses(answers []fit.Screening) bool {
	return slices.ContainsFunc(answers, func(a fit.Screening) bool { return a.Causes == nil })
}
