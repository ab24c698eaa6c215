package extender

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (e Extender) filter(ctx context.Context, args *extenderv1.ExtenderArgs) (*extenderv1.ExtenderFilterResult, error) {
	pod, err := e.podOf(args.Pod)
	if err != nil {
		return nil, err
	}
	names := candidates(args)
	questions := make([]fit.Question, len(names))
	for i, name := range names {
		questions[i] = fit.Question{Host: name, Cure: true}
	}
	answers, err := e.screen(ctx, pod, questions)
	count("filter", anyPasses(answers), err)
	if err != nil {
		return &extenderv1.ExtenderFilterResult{Error: err.Error()}, nil
	}
	result := &extenderv1.ExtenderFilterResult{
		FailedNodes: extenderv1.FailedNodesMap{}, FailedAndUnresolvableNodes: extenderv1.FailedNodesMap{},
	}
	passed, nodes := []string{}, []corev1.Node{}
	for i, name := range names {
		switch {
		case answers[i].Curable:
			result.FailedNodes[name] = brief(answers[i].Causes)
		case answers[i].Causes != nil:
			result.FailedAndUnresolvableNodes[name] = brief(answers[i].Causes)
		case args.NodeNames != nil:
			passed = append(passed, name)
		default:
			nodes = append(nodes, args.Nodes.Items[i])
		}
	}
	if args.NodeNames != nil {
		result.NodeNames = &passed
	} else {
		result.Nodes = &corev1.NodeList{Items: nodes}
	}
	return result, nil
}

func candidates(args *extenderv1.ExtenderArgs) []string {
	if args.NodeNames != nil {
		return *args.NodeNames
	}
	var names []string
	if args.Nodes != nil {
		for i := range args.Nodes.Items {
			names = append(names, args.Nodes.Items[i].Name)
		}
	}
	return names
}

// brief names no node and no amount, because kube-scheduler adds up the nodes that have the same words.
func brief(causes []world.Cause) string {
	words := make([]string, len(causes))
	for i, c := range causes {
		if words[i] = string(c.Type); c.Type == api.CauseInsufficientResource {
			words[i] = "Insufficient " + c.Subject
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " and ")
}
