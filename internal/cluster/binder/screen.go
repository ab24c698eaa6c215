package binder

import (
	"context"
	"slices"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/world"
)

// hostsAtOnce keeps one decision about many hosts from holding up commits for more than a moment.
const hostsAtOnce = 250

// Screen says, for each question, why a binding of the pod would be refused. The caller must be allowed to bind it.
func (b *Binder) Screen(ctx context.Context, pod *core.Pod, questions []fit.Question) ([]fit.Screening, error) {
	if err := b.Ready(); err != nil {
		return nil, err
	}
	if err := b.MayBind(ctx, pod.Namespace, pod.Name); err != nil {
		return nil, err
	}
	described, err := b.Cluster.Describe(ctx, core.FromCache, pod)
	if err != nil {
		return nil, err
	}
	r := fit.Request{Namespace: pod.Namespace, Pod: pod.Name, Cluster: described}
	r.Preconditions.UID = &pod.UID
	var answers []fit.Screening
	for part := range slices.Chunk(questions, hostsAtOnce) {
		more, err := ledger.Decide(ctx, b.Ledger, ledger.Options{DryRun: true}, func(tx *world.Tx) []fit.Screening {
			return fit.Screen(tx, r, part)
		})
		if err != nil {
			return nil, err
		}
		answers = append(answers, more...)
	}
	return answers, nil
}
