package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/decide"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// judgeAllocation refuses with 403, on which kube-scheduler chooses again. On 409 it would repeat the same write.
func (g *Guard) judgeAllocation(ctx context.Context, w *write) (judgement, error) {
	if w.claim.Status.Allocation == nil || w.oldClaim.Status.Allocation != nil {
		return judgement{}, nil // An allocation cannot change, except by way of none.
	}
	objection := objectionBy(w, w.claim.Name)
	if consumers := w.claim.Status.ReservedFor; len(consumers) > 0 {
		scheduler, err := g.schedulerOf(ctx, w, consumers[0].Name)
		if err != nil {
			return judgement{}, err
		}
		objection.Scheduler, objection.Pod = cmp.Or(scheduler, objection.Scheduler), fmt.Sprintf("%.253s", consumers[0].Name)
	}
	if slices.Contains(g.decider.Cluster.SkippedChecks, api.CauseDeviceConflict) {
		return g.reserveConsumer(ctx, w)
	}
	w.claim.Namespace, w.claim.ResourceVersion = w.namespace, w.oldClaim.ResourceVersion
	causes, seen, err := g.decider.ReserveDevices(ctx, w.claim,
		fit.Guarded{Audit: w.audit, By: fmt.Sprintf("user %q", w.user), Scheduler: objection.Scheduler}, w.dryRun)
	switch {
	case err != nil:
		return judgement{}, err
	case causes == nil:
		return g.reserveConsumer(ctx, w)
	case !seen:
		objection.Rivalry = &fit.Rivalry{Remaining: causes}
	}
	objection.Causes = causes
	return judgement{forbidden(w.claim, world.Summary(causes), world.StatusCauses(causes, "")), objection}, nil
}

// reserveConsumer judges a pod's binding early, if the claim stands in for its extended resources. kube-scheduler next
// writes the claim's name into the pod's status, and nobody can take it out again. If the binding were refused after
// that, the claim would be deleted, and the pod could no longer start on a node that has the resource from a device
// plugin. The pod's nomination says where it is going.
func (g *Guard) reserveConsumer(ctx context.Context, w *write) (judgement, error) {
	consumers := w.claim.Status.ReservedFor
	if w.audit || w.claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "true" || len(consumers) != 1 {
		return judgement{}, nil
	}
	pod, err := g.decider.Cluster.Pods.Live(ctx, w.namespace, consumers[0].Name)
	if err != nil {
		return judgement{}, fmt.Errorf("reading the claim's pod: %s", err.Error())
	}
	if pod == nil || pod.UID != consumers[0].UID || pod.Describe().NominatedNode == "" {
		return judgement{}, nil
	}
	if err := g.decider.Rights.MayBind(ctx, w.namespace, pod.Name); err != nil {
		return judgement{}, err
	}
	j, err := g.reserve(ctx, w,
		decide.Write{Pod: pod.Name, UID: pod.UID, Node: pod.Describe().NominatedNode, Allocating: true})
	if j.refusal != nil && !isDeferral(j.refusal) {
		j.refusal = forbidden(w.claim, j.refusal.Message, j.refusal.Details.Causes)
	}
	return j, err
}

func forbidden(claim *resourcev1.ResourceClaim, why string, causes []metav1.StatusCause) *metav1.Status {
	refusal := &apierrors.NewForbidden(resourcev1.Resource("resourceclaims"), claim.Name, errors.New(why)).ErrStatus
	refusal.Details.Causes = causes
	return refusal
}
