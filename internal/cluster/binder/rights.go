package binder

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
	"k8s.io/apiserver/pkg/warning"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MayBind returns an error unless the caller could have bound the cluster's pod without berth.
func (b *Binder) MayBind(ctx context.Context, namespace, name string) error {
	return b.May(ctx, RightToBind(namespace, name))
}

// Right is something that may be done in the cluster. Without a Name it is done to any object.
type Right struct{ Verb, Group, Resource, Subresource, Namespace, Name string }

// RightToBind is what binding a pod of the cluster takes.
func RightToBind(namespace, name string) Right { return podRight("create", "binding", namespace, name) }

func podRight(verb, subresource, namespace, name string) Right {
	return Right{Verb: verb, Resource: "pods", Subresource: subresource, Namespace: namespace, Name: name}
}

// May returns an error unless the caller has a right.
func (b *Binder) May(ctx context.Context, r Right) error {
	caller, known := request.UserFrom(ctx)
	if !known {
		return apierrors.NewInternalError(errors.New("the request has no user"))
	}
	decision, _, err := b.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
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

// naming adds to causes the other pods that the caller may see.
func (b *Binder) naming(ctx context.Context, causes []world.Cause) []world.Cause {
	return world.Naming(causes, func(pod types.NamespacedName) bool {
		return b.May(ctx, podRight("get", "", pod.Namespace, pod.Name)) == nil
	})
}

// authorize finds out how much of a request the caller could do to the cluster's pod without berth.
func (b *Binder) authorize(ctx context.Context, it *item, atomic bool) error {
	it.spared, it.unlabelled = false, false
	if it.Cluster == nil {
		return nil
	}
	err := b.MayBind(ctx, it.Namespace, it.Pod)
	uid := it.Preconditions.UID
	switch meant := uid == nil || *uid == it.Cluster.Pod.UID; {
	case err == nil && meant:
		return b.authorizePatches(ctx, it, atomic)
	case !apierrors.IsForbidden(err):
		return err
	case !meant:
		it.Cluster = nil
		return nil
	case !it.cached:
		return err
	}
	// The pod may be gone, and its name now that of an ordinary pod.
	if err := b.lookUp(ctx, core.FromCluster, it); err != nil {
		return err
	}
	return b.authorize(ctx, it, atomic)
}

// authorizePatches covers what berth does by patching the pod, which the right to bind it does not allow.
func (b *Binder) authorizePatches(ctx context.Context, it *item, atomic bool) (err error) {
	switch {
	case atomic || it.Policy == "" || it.Policy == api.FailNever:
	case it.cached:
		// No refusal rests on the cache, so the question can wait for the round in which the pod is read afresh.
		it.spared = true
	default:
		if it.spared, err = b.cannotPatch(ctx, it, "status"); err != nil {
			return err
		}
	}
	if len(it.Labels) > 0 {
		// Kubernetes lets a patch of the status change labels too.
		it.unlabelled, err = b.cannotPatch(ctx, it, "status", "")
	}
	return err
}

// cannotPatch reports whether the caller may patch the pod through none of the subresources.
func (b *Binder) cannotPatch(ctx context.Context, it *item, subresources ...string) (bool, error) {
	// An answer about all pods is cached for the next one, so each of those is tried before any that names the pod.
	mayPatchAll := func(subresource string) bool {
		return b.May(ctx, podRight("patch", subresource, it.Namespace, "")) == nil
	}
	if b.AskUnnamed && slices.ContainsFunc(subresources, mayPatchAll) {
		return false, nil
	}
	for _, subresource := range subresources {
		if err := b.May(ctx, podRight("patch", subresource, it.Namespace, it.Pod)); !apierrors.IsForbidden(err) {
			return false, err
		}
	}
	return true, nil
}

// permitted is the request without what the caller may not ask for.
func (it *item) permitted() fit.Request {
	r := it.Request
	if it.spared {
		r.Policy = api.FailNever
	}
	if it.unlabelled {
		r.Labels = nil
	}
	return r
}

func warnOfIgnored(ctx context.Context, items []*item) {
	for _, it := range items {
		switch refused := it.verdict.Causes != nil; {
		case it.spared && refused:
			warning.AddWarning(ctx, "",
				"failurePolicy was ignored: failing a pod of the cluster needs the right to patch core pods/status")
		case it.unlabelled && !refused:
			warning.AddWarning(ctx, "",
				"metadata.labels was ignored: labelling a pod of the cluster needs the right to patch core pods or pods/status")
		}
	}
}
