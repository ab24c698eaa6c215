package decide

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/warning"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// authorize finds out how much of a request the caller could do to the cluster's pod without berth.
func (d *Decider) authorize(ctx context.Context, it *item, atomic bool) error {
	it.mayNotFail, it.mayNotLabel = false, false
	if it.Cluster == nil {
		return nil
	}
	err := d.Rights.MayBind(ctx, it.Namespace, it.Pod)
	uid := it.Preconditions.UID
	switch meant := uid == nil || *uid == it.Cluster.Pod.UID; {
	case err == nil && meant:
		return d.authorizePatches(ctx, it, atomic)
	case !apierrors.IsForbidden(err):
		return err
	case !meant:
		it.Cluster = nil
		return nil
	case !it.cached:
		return err
	}
	// The pod may be gone, and its name now that of an ordinary pod.
	if err := d.lookUp(ctx, core.FromCluster, it); err != nil {
		return err
	}
	return d.authorize(ctx, it, atomic)
}

// authorizePatches covers what berth does by patching the pod, which the right to bind it does not allow.
func (d *Decider) authorizePatches(ctx context.Context, it *item, atomic bool) (err error) {
	switch {
	case atomic || it.Policy == "" || it.Policy == api.FailNever:
	case it.cached:
		// No refusal rests on the cache, so the question can wait for the round in which the pod is read afresh.
		it.mayNotFail = true
	default:
		if it.mayNotFail, err = d.Rights.CannotPatch(ctx, it.Namespace, it.Pod, "status"); err != nil {
			return err
		}
	}
	if len(it.Labels) > 0 {
		// Kubernetes lets a patch of the status change labels too.
		it.mayNotLabel, err = d.Rights.CannotPatch(ctx, it.Namespace, it.Pod, "status", "")
	}
	return err
}

// permitted is the request without what the caller may not ask for.
func (it *item) permitted() fit.Request {
	r := it.Request
	if it.mayNotFail {
		r.Policy = api.FailNever
	}
	if it.mayNotLabel {
		r.Labels = nil
	}
	return r
}

func warnOfIgnored(ctx context.Context, items []*item) {
	for _, it := range items {
		switch refused := it.verdict.Causes != nil; {
		case it.mayNotFail && refused:
			warning.AddWarning(ctx, "",
				"failurePolicy was ignored: failing a pod of the cluster needs the right to patch core pods/status")
		case it.mayNotLabel && !refused:
			warning.AddWarning(ctx, "",
				"metadata.labels was ignored: labelling a pod of the cluster needs the right to patch core pods or pods/status")
		}
	}
}
