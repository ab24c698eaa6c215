package extender

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// settlePause is the wait before every node is hidden. kube-scheduler may have heard of a freed or new node a moment
// before berth, and it does not try a rejected pod again until something else happens in the cluster.
const settlePause = 100 * time.Millisecond

func (e Extender) filter(ctx context.Context, args *extenderv1.ExtenderArgs) (*extenderv1.ExtenderFilterResult, error) {
	if args.Pod == nil || args.Pod.Name == "" || args.Pod.Namespace == "" {
		return nil, errors.New("the field Pod must have a name and a namespace")
	}
	names := candidates(args)
	causes, err := e.screen(ctx, core.PodOf(args.Pod), names)
	if err != nil {
		return &extenderv1.ExtenderFilterResult{Error: err.Error()}, nil
	}
	result := &extenderv1.ExtenderFilterResult{
		FailedNodes: extenderv1.FailedNodesMap{}, FailedAndUnresolvableNodes: extenderv1.FailedNodesMap{},
	}
	passed, nodes := []string{}, []corev1.Node{}
	for i, name := range names {
		switch {
		case slices.ContainsFunc(causes[i], func(c world.Cause) bool { return api.IsUnfit(c.Type) }):
			result.FailedAndUnresolvableNodes[name] = world.Summary(causes[i])
		case len(causes[i]) > 0:
			result.FailedNodes[name] = world.Summary(causes[i])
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

func (e Extender) screen(ctx context.Context, pod *core.Pod, names []string) ([][]world.Cause, error) {
	causes, err := e.Binder.Screen(ctx, pod, names)
	if len(causes) == 0 || slices.ContainsFunc(causes, func(c []world.Cause) bool { return len(c) == 0 }) {
		return causes, err
	}
	select {
	case <-ctx.Done():
		return causes, nil
	case <-time.After(settlePause):
		return e.Binder.Screen(ctx, pod, names)
	}
}
