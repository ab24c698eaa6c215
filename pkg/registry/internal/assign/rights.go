package assign

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// may reports whether the caller has a right to something of berth's.
func may(
	ctx context.Context, rights authorizer.UnconditionalAuthorizer, right authorizer.AttributesRecord,
) (bool, error) {
	right.User, _ = request.UserFrom(ctx)
	right.ResourceRequest, right.APIGroup, right.APIVersion = true, v1alpha1.GroupName, v1alpha1.SchemeGroupVersion.Version
	decision, _, err := rights.Authorize(ctx, right)
	if decision != authorizer.DecisionAllow && err != nil {
		return false, apierrors.NewInternalError(fmt.Errorf("authorizing to %s %s: %w", right.Verb, right.Resource, err))
	}
	return decision == authorizer.DecisionAllow, nil
}
