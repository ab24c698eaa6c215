package guard

import (
	"context"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/server/cluster/decide"
)

func (g *Guard) judgeResize(ctx context.Context, w *write) (judgement, error) {
	// What the kubelet said of an earlier resize does not hold for this one.
	w.pod.Namespace, w.pod.ResourceVersion, w.pod.Status.Conditions = w.namespace, w.oldPod.ResourceVersion, nil
	old, resized := g.decider.Cluster.PodOf(w.oldPod), g.decider.Cluster.PodOf(w.pod)
	outcome, err := g.decider.ReserveResize(ctx,
		decide.Write{Namespace: w.namespace, User: w.user, Audit: w.audit, DryRun: w.dryRun}, old, resized)
	causes := outcome.Causes
	if causes == nil {
		return judgement{refusal: outOfTurn(outcome.Turn)}, err
	}
	objection := objectionBy(w, old.Name)
	objection.Node, objection.Causes = old.Spec.Host, causes
	objection.Rivalry = &fit.Rivalry{Rivals: []string{"a pod on its way"}}
	return judgement{conflict(old.Name, "cannot have room that is promised to a pod on its way", causes), objection}, nil
}
