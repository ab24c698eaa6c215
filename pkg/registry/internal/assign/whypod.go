package assign

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// PodExplainer says where a pod could go. It returns nil if there is no such pod. The ledger is one.
type PodExplainer interface {
	ExplainPod(ctx context.Context, namespace, name string) (*v1alpha1.Explanation, error)
}

// aboutThePod has the causes whose messages say nothing of any host.
var aboutThePod = []metav1.CauseType{
	v1alpha1.CausePodFinished, v1alpha1.CausePodTerminating, v1alpha1.CauseSchedulingGated, v1alpha1.CauseAmbiguousPod,
	v1alpha1.CauseClaimNotFound, v1alpha1.CauseClaimUnusable, v1alpha1.CauseClaimInUse,
	v1alpha1.CauseUnboundImmediateClaim, v1alpha1.CauseDeviceNotAllocated,
}

// WhyPod serves pods/why. A caller who may not list hosts gets counts, and no host's name, taints or free room.
func WhyPod(explainer PodExplainer, rights authorizer.UnconditionalAuthorizer) Why {
	return Why{Resource: "pods",
		Explain: func(ctx context.Context, namespace, name string) (*v1alpha1.Explanation, error) {
			explanation, err := explainer.ExplainPod(ctx, namespace, name)
			if explanation == nil {
				return nil, err
			}
			allowed, err := may(ctx, rights, authorizer.AttributesRecord{Verb: "list", Resource: "hosts"})
			if allowed {
				return explanation, nil
			}
			explanation.Hosts = nil
			for i := range explanation.Causes {
				if cause := &explanation.Causes[i]; !slices.Contains(aboutThePod, metav1.CauseType(cause.Reason)) {
					cause.Examples = nil
				}
			}
			return explanation, err
		}}
}
