package assign

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

type secretsAnswer = world.Answer[*v1alpha1.MemberSecrets]

// ClaimSecrets serves claims/secrets.
type ClaimSecrets struct{ Ledger *ledger.Ledger }

// New implements rest.Storage.
func (ClaimSecrets) New() runtime.Object { return &v1alpha1.MemberSecrets{} }

// Destroy implements rest.Storage.
func (ClaimSecrets) Destroy() {}

// Get implements rest.Getter.
func (c ClaimSecrets) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	caller, _ := request.UserFrom(ctx)
	key := world.ClaimKey(request.NamespaceValue(ctx), name)
	answer, err := ledger.Decide(ctx, c.Ledger, ledger.Options{DryRun: true},
		func(tx *world.Tx) secretsAnswer { return pool.ClaimSecrets(tx, key, caller.GetName()) })
	if err := answerError("claims", name, fmt.Sprintf("claim %q has no secrets", name), answer, err); err != nil {
		return nil, err
	}
	return answer.Object, nil
}

// MemberSecrets serves members/secrets. It takes no patch, since the errors of those repeat the whole object.
type MemberSecrets struct {
	createOnly
	Ledger  *ledger.Ledger
	Reserve func(runtime.Object) (release func(), err error)
}

// New implements rest.Storage.
func (MemberSecrets) New() runtime.Object { return &v1alpha1.MemberSecrets{} }

// Get implements rest.Getter.
func (m MemberSecrets) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	answer, err := ledger.Decide(ctx, m.Ledger, ledger.Options{DryRun: true},
		func(tx *world.Tx) secretsAnswer { return pool.MemberSecrets(tx, name) })
	if err := answerError("members", name, "", answer, err); err != nil {
		return nil, err
	}
	return answer.Object, nil
}

// Create implements rest.NamedCreater.
func (m MemberSecrets) Create(
	ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	change := object.(*v1alpha1.MemberSecrets)
	if errs := adoptMetadata(&change.ObjectMeta, name, new(*metav1.Preconditions)); len(errs) > 0 {
		return nil, invalid("MemberSecrets", name, errs...)
	}
	if err := admit(ctx, change); err != nil {
		return nil, err
	}
	if len(change.Data) > 0 {
		release, err := m.Reserve(change)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	answer, err := ledger.Decide(ctx, m.Ledger, ledger.Options{DryRun: dryrun.IsDryRun(options.DryRun)},
		func(tx *world.Tx) world.Answer[field.ErrorList] {
			return pool.SetSecrets(tx, change, validation.Secrets)
		})
	if err := answerError("members", name, "", answer, err); err != nil {
		return nil, err
	}
	if len(answer.Object) > 0 {
		return nil, invalid("MemberSecrets", name, answer.Object...)
	}
	return &v1alpha1.MemberSecrets{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
}
