package guard

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/internal/server/cluster/call"
	"berth.dev/berth/internal/server/cluster/decide"
)

func (g *Guard) judgeCreation(ctx context.Context, w *write) (judgement, error) {
	node := w.pod.Spec.NodeName
	pod, err := g.decider.Cluster.PodFromJSON(w.encodedPod, func(p *corev1.Pod) {
		p.Namespace, p.ResourceVersion, p.Spec.NodeName = w.namespace, "", ""
	})
	if err != nil {
		return judgement{}, call.Malformed(err.Error())
	}
	if node == "" || pod.Privileged {
		return judgement{}, nil
	}
	// A client that repeats a creation must hear that it has succeeded, and not that its own pod is in the way.
	if pods := g.decider.Cluster.Pods; pods.Cached(w.namespace, pod.Name) != nil {
		switch namesake, err := pods.Live(ctx, w.namespace, pod.Name); {
		case err != nil:
			return judgement{}, fmt.Errorf("looking for a pod of that name: %s", err.Error())
		case namesake != nil && w.audit:
			return judgement{}, nil // The cluster refuses it, so it is nothing that berth would do.
		case namesake != nil:
			return judgement{refusal: &apierrors.NewAlreadyExists(corev1.Resource("pods"), pod.Name).ErrStatus}, nil
		}
	}
	return g.reserve(ctx, w, decide.Write{Pod: pod.Name, Node: node, New: pod})
}
