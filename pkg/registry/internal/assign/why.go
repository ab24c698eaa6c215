package assign

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Why serves the subresource why of a resource.
type Why struct {
	Resource string
	// Explain returns nil if there is no such object. An error that is an API status is passed on as it is.
	Explain func(ctx context.Context, namespace, name string) (*v1alpha1.Explanation, error)
}

var _ interface {
	rest.Storage
	rest.Getter
} = Why{}

// New implements rest.Storage.
func (Why) New() runtime.Object { return &v1alpha1.Explanation{} }

// Destroy implements rest.Storage.
func (Why) Destroy() {}

// Get implements rest.Getter.
func (w Why) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	explanation, err := w.Explain(ctx, request.NamespaceValue(ctx), name)
	switch {
	case err != nil:
		return nil, failure(err)
	case explanation == nil:
		return nil, apierrors.NewNotFound(v1alpha1.Resource(w.Resource), name)
	}
	return explanation, nil
}

// WhyClaim serves claims/why. It names a claim's rivals only to a caller who could list them.
func WhyClaim(l *ledger.Ledger, rights authorizer.UnconditionalAuthorizer) Why {
	return Why{Resource: "claims",
		Explain: func(ctx context.Context, namespace, name string) (*v1alpha1.Explanation, error) {
			explanation, err := l.ExplainClaim(ctx, namespace, name)
			if explanation == nil {
				return nil, err
			}
			allowed, err := may(ctx, rights, authorizer.AttributesRecord{Verb: "list", Resource: "claims"})
			if !allowed {
				explanation.Holders, explanation.Ahead = nil, nil
			}
			return explanation, err
		}}
}
