package assign

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// PodExplainer says where a pod could go. It returns nil if there is no such pod. The ledger is one.
type PodExplainer interface {
	ExplainPod(ctx context.Context, inquiry fit.Inquiry) (*v1alpha1.Explanation, error)
}

// WhyPod serves pods/why. A caller who may not list hosts gets counts, and no host's name, taints or free room.
type WhyPod struct {
	Explainer PodExplainer
	Rights    authorizer.UnconditionalAuthorizer
}

var _ interface {
	rest.Storage
	rest.GetterWithOptions
} = WhyPod{}

// New implements rest.Storage.
func (WhyPod) New() runtime.Object { return &v1alpha1.Explanation{} }

// Destroy implements rest.Storage.
func (WhyPod) Destroy() {}

// NewGetOptions implements rest.GetterWithOptions.
func (WhyPod) NewGetOptions() (runtime.Object, bool, string) {
	return &v1alpha1.ExplanationOptions{}, false, ""
}

// Get implements rest.GetterWithOptions.
func (w WhyPod) Get(ctx context.Context, name string, given runtime.Object) (runtime.Object, error) {
	options := given.(*v1alpha1.ExplanationOptions)
	inquiry := fit.Inquiry{Request: fit.Request{Namespace: request.NamespaceValue(ctx), Pod: name}, All: options.All}
	if options.UID != "" {
		inquiry.Preconditions = *metav1.NewUIDPreconditions(options.UID)
	}
	seesHosts, err := may(ctx, w.Rights, authorizer.AttributesRecord{Verb: "list", Resource: "hosts"})
	if err != nil {
		return nil, err
	}
	if !seesHosts && (options.All || options.HostSelector != "") {
		return nil, apierrors.NewForbidden(v1alpha1.Resource("hosts"), "",
			errors.New("all and hostSelector take the right to list hosts"))
	}
	if inquiry.Hosts, err = labels.Parse(options.HostSelector); err != nil {
		return nil, apierrors.NewBadRequest("hostSelector: " + err.Error())
	}
	explanation, err := w.Explainer.ExplainPod(ctx, inquiry)
	if explanation != nil && !seesHosts {
		explanation.Hosts = nil
		for i := range explanation.Causes {
			if c := &explanation.Causes[i]; v1alpha1.TraitsOf(metav1.CauseType(c.Reason)).Source != v1alpha1.InPod {
				c.Examples = nil
			}
		}
	}
	return explained(explanation, err, "pods", name)
}
