package assign

import (
	"context"

	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// PodExplainer says where a pod could go. It returns nil if there is no such pod. The ledger is one.
type PodExplainer interface {
	ExplainPod(ctx context.Context, namespace, name string) (*v1alpha1.Explanation, error)
}

// WhyPod serves pods/why. It lists hosts only to a caller who may list them.
func WhyPod(explainer PodExplainer, rights authorizer.UnconditionalAuthorizer) Why {
	return Why{Resource: "pods",
		Explain: func(ctx context.Context, namespace, name string) (*v1alpha1.Explanation, error) {
			explanation, err := explainer.ExplainPod(ctx, namespace, name)
			if explanation == nil || explanation.Hosts == nil {
				return explanation, err
			}
			caller, _ := request.UserFrom(ctx)
			decision, _, err := rights.Authorize(ctx, authorizer.AttributesRecord{
				User: caller, Verb: "list", ResourceRequest: true,
				APIGroup: v1alpha1.GroupName, APIVersion: v1alpha1.SchemeGroupVersion.Version, Resource: "hosts",
			})
			if decision == authorizer.DecisionAllow {
				return explanation, nil
			}
			explanation.Hosts = nil
			return explanation, err
		}}
}
