package stored

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/validation"
)

type poolGetter func(ctx context.Context, name string) (runtime.Object, error)

func claims(commit Committer[*v1alpha1.Claim], pools poolGetter) *kind[*v1alpha1.Claim] {
	return &kind[*v1alpha1.Claim]{
		name: "Claim", plural: "claims", singular: "claim", short: "bclaim", namespaced: true, protected: true,
		newObject:  func() *v1alpha1.Claim { return &v1alpha1.Claim{} },
		newList:    func() runtime.Object { return &v1alpha1.ClaimList{} },
		columns:    claimColumns,
		selectable: scheme.ClaimFields,
		copySpec:   func(to, from *v1alpha1.Claim) { to.Spec = from.Spec },
		copyStatus: func(to, from *v1alpha1.Claim) { to.Status = from.Status },
		keepAssignment: func(k *keeper, claim, old *v1alpha1.Claim) {
			keep(k, "member", &claim.Status.Member, old.Status.Member)
			keep(k, "fencingToken", &claim.Status.FencingToken, old.Status.FencingToken)
		},
		keepStatus:     keepClaimStatus,
		validate:       validation.Claim,
		validateUpdate: validation.ClaimUpdate,
		admitUpdate:    pools.admitLifetime,
		gracePeriod:    claimGracePeriod,
		commit:         commit,
	}
}

func (get poolGetter) admitLifetime(ctx context.Context, claim, _ *v1alpha1.Claim) field.ErrorList {
	pool, err := get(ctx, claim.Spec.Pool)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return field.ErrorList{field.InternalError(field.NewPath("spec", "pool"), err)}
	}
	return validation.ClaimLifetime(claim, pool.(*v1alpha1.Pool))
}

func claimGracePeriod(claim *v1alpha1.Claim) int64 {
	if claim.Status.Phase != v1alpha1.ClaimBound {
		return 0
	}
	return claim.Spec.TerminationGracePeriodSeconds
}

func keepClaimStatus(k *keeper, claim, old *v1alpha1.Claim) {
	status, before := &claim.Status, &old.Status
	keep(k, "phase", &status.Phase, before.Phase)
	keep(k, "details", &status.Details, before.Details)
	keep(k, "expiresAt", &status.ExpiresAt, before.ExpiresAt)
	keep(k, "boundTime", &status.BoundTime, before.BoundTime)
	keep(k, "gracefulEndTime", &status.GracefulEndTime, before.GracefulEndTime)
	keep(k, "renewTime", &status.RenewTime, before.RenewTime)
	keep(k, "requestedBy", &status.RequestedBy, before.RequestedBy)
	keep(k, "ignoresCordon", &status.IgnoresCordon, before.IgnoresCordon)
	keep(k, "claimSet", &status.ClaimSet, before.ClaimSet)
	keep(k, "claimSetSize", &status.ClaimSetSize, before.ClaimSetSize)
	keep(k, "sequence", &status.Sequence, before.Sequence)
	keep(k, "lastSyncTime", &status.LastSyncTime, before.LastSyncTime)
	k.keepConditions(&status.Conditions, before.Conditions,
		v1alpha1.ConditionAssigned, v1alpha1.ConditionReady, v1alpha1.ConditionInitialized, v1alpha1.ConditionSynced)
}
