package assign

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// WhyClaim serves claims/why. It names a claim's rivals only to a caller who could list them.
type WhyClaim struct {
	Ledger *ledger.Ledger
	Rights authorizer.UnconditionalAuthorizer
}

var _ interface {
	rest.Storage
	rest.Getter
} = WhyClaim{}

// New implements rest.Storage.
func (WhyClaim) New() runtime.Object { return &v1alpha1.Explanation{} }

// Destroy implements rest.Storage.
func (WhyClaim) Destroy() {}

// Get implements rest.Getter.
func (w WhyClaim) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	seesRivals, err := may(ctx, w.Rights, authorizer.AttributesRecord{Verb: "list", Resource: "claims"})
	if err != nil {
		return nil, err
	}
	explanation, err := w.Ledger.ExplainClaim(ctx, request.NamespaceValue(ctx), name)
	if explanation != nil && !seesRivals {
		explanation.Holders, explanation.Ahead = nil, nil
	}
	return explained(explanation, err, "claims", name)
}

// explained takes nil to mean that there is no such object.
func explained(explanation *v1alpha1.Explanation, err error, resource, name string) (runtime.Object, error) {
	switch {
	case err != nil:
		return nil, failure(err)
	case explanation == nil:
		return nil, apierrors.NewNotFound(v1alpha1.Resource(resource), name)
	}
	return explanation, nil
}
