package core

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Patcher is the Patch method of a typed client.
type Patcher[T any] func(
	ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions,
	subresources ...string,
) (*T, error)

// Patch sends an apply configuration as a strategic merge patch. A uid or resourceVersion in it is a precondition.
// Server-side apply would create a missing object, and would drop the fields of berth's earlier patches.
func Patch[T, C any](ctx context.Context, send Patcher[T], name string, change *C, subresources ...string) (*T, error) {
	return patch(ctx, send, name, change, nil, subresources...)
}

func patch[T, C any](
	ctx context.Context, send Patcher[T], name string, change *C, dryRun []string, subresources ...string,
) (*T, error) {
	body, err := json.Marshal(change)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	return send(ctx, name, types.StrategicMergePatchType, body,
		metav1.PatchOptions{FieldManager: FieldManager, DryRun: dryRun}, subresources...)
}

// Bind sends one binding to the cluster, once: the client's own retries would hide a lost reply.
func (c *Cluster) Bind(ctx context.Context, binding *corev1.Binding, dryRun bool) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	request := c.Client.CoreV1().RESTClient().Post().Namespace(binding.Namespace).Resource("pods").Name(binding.Name).
		SubResource("binding")
	if dryRun {
		return request.Param("dryRun", metav1.DryRunAll).Body(binding).Do(ctx).Error()
	}
	return request.MaxRetries(0).Body(binding).Do(ctx).Error()
}

// MarkDisrupted tells a pod's owner that what follows is no failure of the pod's own.
func (c *Cluster) MarkDisrupted(ctx context.Context, pod *api.Pod, reason, message string, dryRun ...string) error {
	condition := applyv1.PodCondition().WithType(corev1.DisruptionTarget).WithStatus(corev1.ConditionTrue).
		WithReason(reason).WithMessage(message).WithLastTransitionTime(metav1.Now())
	change := applyv1.Pod(pod.Name, pod.Namespace).WithUID(pod.UID).
		WithStatus(applyv1.PodStatus().WithConditions(condition))
	_, err := patch(ctx, c.Client.CoreV1().Pods(pod.Namespace).Patch, pod.Name, change, dryRun, "status")
	return err
}

// Delete deletes that very pod, gracefully.
func (c *Cluster) Delete(ctx context.Context, pod *api.Pod, dryRun ...string) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	return c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name,
		metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun})
}

// Failure is what an error from a write says about trying again.
type Failure int

// The kinds of failure.
const (
	// Transient means that the cluster was out of reach, or busy.
	Transient Failure = iota
	// Unclear means an answer that the cluster gives both to bad requests and for troubles of its own.
	Unclear
	// Permanent means that the cluster has judged the request, and said no.
	Permanent
)

// Classify sorts an error from a write.
func Classify(err error) Failure {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return Transient
	}
	switch code := status.Status().Code; {
	case code == http.StatusUnauthorized, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests,
		code > http.StatusInternalServerError:
		return Transient
	case code == http.StatusNotFound, code == http.StatusConflict, code == http.StatusInternalServerError:
		return Unclear
	}
	return Permanent
}
