// Package rights asks the cluster what a caller could have done without berth, which lends nobody a right of its own.
package rights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/rules/world"
)

// Checker checks the rights of the user of a request's context.
type Checker struct {
	Authorizer authorizer.UnconditionalAuthorizer
	// AskUnnamed lets a right to all pods stand for the right to each.
	AskUnnamed bool
}

// MayBind returns an error unless the caller could have bound the cluster's pod without berth.
func (c Checker) MayBind(ctx context.Context, namespace, name string) error {
	return c.May(ctx, ToBind(namespace, name))
}

// Right is something that may be done in the cluster. Without a Name it is done to any object.
type Right struct{ Verb, Group, Resource, Subresource, Namespace, Name string }

// ToBind is what binding a pod of the cluster takes.
func ToBind(namespace, name string) Right { return OnPod("create", "binding", namespace, name) }

// OnPod is a right to a pod of the cluster, or to one of its subresources.
func OnPod(verb, subresource, namespace, name string) Right {
	return Right{Verb: verb, Resource: "pods", Subresource: subresource, Namespace: namespace, Name: name}
}

// May returns an error unless the caller has a right.
func (c Checker) May(ctx context.Context, r Right) error {
	caller, known := request.UserFrom(ctx)
	if !known {
		return apierrors.NewInternalError(errors.New("the request has no user"))
	}
	decision, _, err := c.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: r.Verb, ResourceRequest: true, APIGroup: r.Group, APIVersion: "v1",
		Resource: r.Resource, Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
	})
	if decision == authorizer.DecisionAllow {
		return nil
	}
	what := path.Join(r.Resource, r.Subresource)
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("authorizing the cluster's %s: %w", what, err))
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: r.Group, Resource: r.Resource}, r.Name, fmt.Errorf(
		"it is the cluster's, and user %q cannot %s %s in the %s API group in namespace %q", caller.GetName(), r.Verb, what,
		cmp.Or(r.Group, "core"), r.Namespace))
}

// Naming adds to causes the other pods that the caller may see.
func (c Checker) Naming(ctx context.Context, causes []world.Cause) []world.Cause {
	return world.Naming(causes, func(pod types.NamespacedName) bool {
		return c.May(ctx, OnPod("get", "", pod.Namespace, pod.Name)) == nil
	})
}

// CannotPatch reports whether the caller may patch a pod through none of the subresources.
func (c Checker) CannotPatch(ctx context.Context, namespace, name string, subresources ...string) (bool, error) {
	// An answer about all pods is cached for the next one, so each of those is tried before any that names the pod.
	mayPatchAll := func(subresource string) bool { return c.May(ctx, OnPod("patch", subresource, namespace, "")) == nil }
	if c.AskUnnamed && slices.ContainsFunc(subresources, mayPatchAll) {
		return false, nil
	}
	for _, subresource := range subresources {
		if err := c.May(ctx, OnPod("patch", subresource, namespace, name)); !apierrors.IsForbidden(err) {
			return false, err
		}
	}
	return true, nil
}
