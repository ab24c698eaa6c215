package binder

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MayBind returns an error unless the caller could have bound the cluster's pod without berth.
func (b *Binder) MayBind(ctx context.Context, namespace, name string) error {
	return b.may(ctx, "create", "binding", namespace, name)
}

func (b *Binder) may(ctx context.Context, verb, subresource, namespace, name string) error {
	caller, known := request.UserFrom(ctx)
	if !known {
		return apierrors.NewInternalError(errors.New("the request has no user"))
	}
	decision, _, err := b.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: verb, ResourceRequest: true, APIVersion: corev1.SchemeGroupVersion.Version,
		Resource: "pods", Subresource: subresource, Namespace: namespace, Name: name,
	})
	if decision == authorizer.DecisionAllow {
		return nil
	}
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("authorizing core pods/%s: %w", subresource, err))
	}
	return apierrors.NewForbidden(corev1.Resource("pods"), name, fmt.Errorf(
		"it is a pod of the cluster, and user %q cannot %s pods/%s in the core API group in namespace %q", caller.GetName(), verb, subresource, namespace))
}

// authorize leaves in a request only what the caller could do to the cluster's pod without berth.
func (b *Binder) authorize(ctx context.Context, it *item, atomic bool) error {
	if it.Cluster == nil {
		return nil
	}
	err := b.MayBind(ctx, it.Namespace, it.Pod)
	uid := it.Preconditions.UID
	switch meant := uid == nil || *uid == it.Cluster.Pod.UID; {
	case err == nil && meant && !atomic:
		return b.authorizeFailure(ctx, it)
	case !apierrors.IsForbidden(err):
		return err
	case !meant:
		it.Cluster = nil
		return nil
	case !it.Cached:
		return err
	}
	// The pod may be gone, and its name now that of an ordinary pod.
	if err := b.lookUp(ctx, core.FromCluster, it); err != nil {
		return err
	}
	return b.authorize(ctx, it, atomic)
}

func (b *Binder) authorizeFailure(ctx context.Context, it *item) error {
	if it.Policy == "" || it.Policy == api.FailNever {
		return nil
	}
	err := b.may(ctx, "patch", "status", it.Namespace, it.Pod)
	if !apierrors.IsForbidden(err) {
		return err
	}
	it.Policy, it.spared = api.FailNever, true
	return nil
}
