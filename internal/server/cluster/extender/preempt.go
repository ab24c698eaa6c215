package extender

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"berth.dev/berth/internal/rules/fit"
)

// preempt keeps the nodes that berth would accept once their victims are gone, so that nobody is evicted for nothing.
// Its result has no field for an error, so an error is the reply's status, and kube-scheduler then evicts nobody.
func (e Extender) preempt(
	ctx context.Context, args *extenderv1.ExtenderPreemptionArgs,
) (*extenderv1.ExtenderPreemptionResult, error) {
	pod, err := e.podOf(args.Pod)
	if err != nil {
		return nil, err
	}
	proposed := proposals(args)
	var questions []fit.Question
	for node, victims := range proposed {
		q := fit.Question{Host: node}
		for _, victim := range victims.Pods {
			q.Without = append(q.Without, types.UID(victim.UID))
		}
		questions = append(questions, q)
	}
	answers, err := e.screen(ctx, pod, questions)
	count("preempt", anyPasses(answers), err)
	if err != nil {
		return nil, err
	}
	for i, answer := range answers {
		if answer.Causes != nil {
			delete(proposed, questions[i].Host)
		}
	}
	return &extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: proposed}, nil
}

// proposals gives the victims by UID, which is how they come with nodeCacheCapable and how they always go back.
func proposals(args *extenderv1.ExtenderPreemptionArgs) map[string]*extenderv1.MetaVictims {
	all := map[string]*extenderv1.MetaVictims{}
	for node, victims := range args.NodeNameToMetaVictims {
		all[node] = cmp.Or(victims, &extenderv1.MetaVictims{})
		all[node].Pods = slices.DeleteFunc(all[node].Pods, func(pod *extenderv1.MetaPod) bool { return pod == nil })
	}
	for node, victims := range args.NodeNameToVictims {
		victims = cmp.Or(victims, &extenderv1.Victims{})
		all[node] = &extenderv1.MetaVictims{NumPDBViolations: victims.NumPDBViolations}
		for _, pod := range victims.Pods {
			if pod != nil {
				all[node].Pods = append(all[node].Pods, &extenderv1.MetaPod{UID: string(pod.UID)})
			}
		}
	}
	return all
}
