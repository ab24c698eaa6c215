package guard

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/server/cluster/call"
	"berth.dev/berth/internal/server/cluster/decide"
)

// systemCritical is the lowest priority for which a kubelet makes room rather than turn the pod away.
const systemCritical = 2_000_000_000

func (g *Guard) judgeCreation(ctx context.Context, w *write) (judgement, error) {
	pod, node := w.pod, w.pod.Spec.NodeName
	pod.Namespace = w.namespace
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if node == "" || mirror || corev1helpers.PodPriority(pod) >= systemCritical {
		return judgement{}, nil
	}
	if refusal, err := g.doomed(ctx, pod); refusal != nil || err != nil {
		if w.audit {
			refusal = nil // The cluster refuses it, so it is nothing that berth would do.
		}
		return judgement{refusal: refusal}, err
	}
	unplaced, err := g.decider.Cluster.PodFromJSON(w.encodedPod, func(p *corev1.Pod) {
		p.ObjectMeta, p.ResourceVersion, p.Spec.NodeName = pod.ObjectMeta, "", ""
	})
	if err != nil {
		return judgement{}, call.Malformed(err.Error())
	}
	refusal, err := g.reserve(ctx, w, decide.Write{
		Pod: pod.Name, Node: node, New: unplaced, By: fmt.Sprintf("user %q in spec.nodeName", w.user),
	})
	return judgement{refusal: refusal}, err
}

// doomed gives the refusals that the cluster has in store only after the webhooks. Without this a
// tenant could hold any room, again and again, with pods that never come to be.
func (g *Guard) doomed(ctx context.Context, pod *corev1.Pod) (*metav1.Status, error) {
	cluster := g.decider.Cluster
	namesake, err := cluster.Pods.Live(ctx, pod.Namespace, pod.Name)
	if err != nil {
		return nil, fmt.Errorf("looking for a pod of that name: %s", err.Error())
	}
	if namesake != nil {
		return &apierrors.NewAlreadyExists(corev1.Resource("pods"), pod.Name).ErrStatus, nil
	}
	quotas, err := cluster.Client.CoreV1().ResourceQuotas(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the namespace's quotas: %s", err.Error())
	}
	for i := range quotas.Items {
		if why := quotaDenial(pod, &quotas.Items[i]); why != nil {
			return &apierrors.NewForbidden(corev1.Resource("pods"), pod.Name, why).ErrStatus, nil
		}
	}
	return nil, nil
}
