package core

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// LiveOn asks the cluster which pods are live on a node.
func (c *Cluster) LiveOn(ctx context.Context, node string) (sets.Set[types.UID], error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	pods, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, onNode)
	if err != nil {
		return nil, err
	}
	live := sets.New[types.UID]()
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			live.Insert(pod.UID)
		}
	}
	return live, nil
}

// MayDeletePods asks the cluster whether berth itself may.
func (c *Cluster) MayDeletePods(ctx context.Context, namespace string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	review, err := c.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
		&authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "delete", Resource: "pods", Namespace: namespace},
			},
		}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// Unplaced reads a pod as it was without its node, or gives nil if there is none.
func (c *Cluster) Unplaced(ctx context.Context, namespace, name string) (*Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	pod, err := c.Client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case isGone(err, name):
		return nil, nil
	case err != nil:
		return nil, err
	}
	pod.Spec.NodeName = ""
	return c.PodOf(pod), nil
}
