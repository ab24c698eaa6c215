package assign

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// Reports serves claims/report.
type Reports struct {
	createOnly
	Ledger *ledger.Ledger
}

// New implements rest.Storage.
func (Reports) New() runtime.Object { return &v1alpha1.ClaimReport{} }

// Create implements rest.NamedCreater.
func (r Reports) Create(
	ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	report := object.(*v1alpha1.ClaimReport)
	errs := adoptMetadata(&report.ObjectMeta, name, &report.Preconditions)
	if errs = append(errs, validation.ClaimReport(report)...); len(errs) > 0 {
		return nil, invalid("ClaimReport", name, errs...)
	}
	if err := admit(ctx, report); err != nil {
		return nil, err
	}
	key, want := world.ClaimKey(report.Namespace, name), ptr.Deref(report.Preconditions, metav1.Preconditions{})
	answer, err := ledger.Decide(ctx, r.Ledger, ledger.Options{DryRun: dryrun.IsDryRun(options.DryRun)},
		func(tx *world.Tx) world.Answer[*v1alpha1.Member] { return pool.Report(tx, key, want, report.Broken) })
	if err := answerError("claims", name, fmt.Sprintf("claim %q cannot report a member", name), answer, err); err != nil {
		return nil, err
	}
	report.Member = answer.Object.Name
	return report, nil
}
