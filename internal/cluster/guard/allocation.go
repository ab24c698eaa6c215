package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// judgeAllocation refuses with 403, on which kube-scheduler chooses again. On 409 it would repeat the same write.
func (g *Guard) judgeAllocation(ctx context.Context, w *write) (judgement, error) {
	if w.claim.Status.Allocation == nil || w.oldClaim.Status.Allocation != nil {
		return judgement{}, nil // An allocation cannot change, except by way of none.
	}
	if slices.Contains(g.binder.Cluster.SkippedChecks, api.CauseDeviceConflict) {
		return judgement{}, nil
	}
	w.claim.Namespace, w.claim.ResourceVersion = w.namespace, w.oldClaim.ResourceVersion
	causes, err := g.binder.HoldDevices(ctx, w.claim,
		fit.Guarded{Audit: w.audit, By: fmt.Sprintf("user %q", w.user)}, w.dryRun)
	if causes == nil {
		return judgement{}, err
	}
	refusal := &apierrors.NewForbidden(resourcev1.Resource("resourceclaims"), w.claim.Name,
		errors.New(world.Summary(causes))).ErrStatus
	refusal.Details.Causes = world.StatusCauses(causes, "")
	j := judgement{refusal: refusal}
	for _, consumer := range w.claim.Status.ReservedFor {
		if pod := g.binder.Cluster.Pods.Cached(w.namespace, consumer.Name); pod != nil {
			j.scheduler = pod.Scheduler()
		}
	}
	return j, nil
}
