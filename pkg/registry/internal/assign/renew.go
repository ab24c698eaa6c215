package assign

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"

	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// Renewals serves claims/renew.
type Renewals struct {
	createOnly
	Ledger *ledger.Ledger
}

// New implements rest.Storage.
func (Renewals) New() runtime.Object { return &v1alpha1.ClaimRenewal{} }

// Create implements rest.NamedCreater.
func (r Renewals) Create(
	ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	renewal := object.(*v1alpha1.ClaimRenewal)
	renewal.Status = v1alpha1.ClaimRenewalStatus{}
	errs := adoptMetadata(&renewal.ObjectMeta, name, &renewal.Preconditions)
	if errs = append(errs, validation.Preconditions(nil, renewal.Preconditions)...); len(errs) > 0 {
		return nil, invalid("ClaimRenewal", name, errs...)
	}
	if err := admit(ctx, renewal); err != nil {
		return nil, err
	}
	var want metav1.Preconditions
	if renewal.Preconditions != nil {
		want = *renewal.Preconditions
	}
	answer, err := r.Ledger.Renew(ctx, renewal.Namespace, name, want, dryrun.IsDryRun(options.DryRun))
	switch {
	case err != nil:
		return nil, failure(err)
	case answer.Objection == world.NotFound:
		return nil, apierrors.NewNotFound(v1alpha1.Resource("claims"), name)
	case answer.Objection != world.NoObjection:
		return nil, conflict("claims", name, fmt.Sprintf("claim %q cannot be renewed", name),
			world.StatusCauses(answer.Causes, ""))
	}
	renewal.Status.ExpiresAt = answer.Object.Status.ExpiresAt.DeepCopy()
	return renewal, nil
}
