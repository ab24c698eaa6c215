package assign

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/server/ledger"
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
	answer, err := r.Ledger.Renew(ctx, renewal.Namespace, name, ptr.Deref(renewal.Preconditions, metav1.Preconditions{}),
		dryrun.IsDryRun(options.DryRun))
	if err := answerError("claims", name, fmt.Sprintf("claim %q cannot be renewed", name), answer, err); err != nil {
		return nil, err
	}
	renewal.Status = answer.Object
	return renewal, nil
}
