package assign

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/apiserver/pkg/warning"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// Bind decides and commits a set, as the ledger's method of that name does.
type Bind func(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error)

// createOnly is what the kinds that are never stored have in common.
type createOnly struct{}

func (createOnly) Destroy() {}

func (createOnly) NamespaceScoped() bool { return true }

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps metadata.uid, which is a precondition on a
// subresource.
func (createOnly) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

type namedCreater interface {
	rest.Storage
	rest.NamedCreater
	rest.SubresourceObjectMetaPreserver
}

type creater interface {
	rest.Storage
	rest.Creater
	rest.Scoper
	rest.SingularNameProvider
}

var (
	_ namedCreater = PodBinding{}
	_ namedCreater = Renewals{}
	_ creater      = Bindings{}
	_ creater      = BindingSets{}
)

// PodBinding serves pods/binding.
type PodBinding struct {
	createOnly
	Bind Bind
}

// New implements rest.Storage.
func (PodBinding) New() runtime.Object { return &v1alpha1.Binding{} }

// Create implements rest.NamedCreater.
func (p PodBinding) Create(
	ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	binding := object.(*v1alpha1.Binding)
	if errs := adoptMetadata(&binding.ObjectMeta, name, &binding.Preconditions); errs != nil {
		return nil, invalid("Binding", name, errs...)
	}
	return Bindings(p).bind(ctx, binding, admit, options)
}

// adoptMetadata ties the body of a subresource to the object in the URL, and makes preconditions of its uid and
// resourceVersion.
func adoptMetadata(metadata *metav1.ObjectMeta, name string, preconditions **metav1.Preconditions) field.ErrorList {
	if metadata.Name != "" && metadata.Name != name {
		return field.ErrorList{field.Invalid(field.NewPath("metadata", "name"), metadata.Name, "must be the name in the URL")}
	}
	metadata.Name = name
	if metadata.UID == "" && metadata.ResourceVersion == "" {
		return nil
	}
	if *preconditions == nil {
		*preconditions = &metav1.Preconditions{}
	}
	want := *preconditions
	return append(adopt("uid", metadata.UID, &want.UID),
		adopt("resourceVersion", metadata.ResourceVersion, &want.ResourceVersion)...)
}

func adopt[V ~string](name string, value V, precondition **V) field.ErrorList {
	if value == "" {
		return nil
	}
	if *precondition != nil && **precondition != value {
		return field.ErrorList{
			field.Invalid(field.NewPath("metadata", name), string(value), "differs from preconditions."+name),
		}
	}
	*precondition = &value
	return nil
}

// Bindings serves the top-level bindings.
type Bindings struct {
	createOnly
	Bind Bind
}

// New implements rest.Storage.
func (Bindings) New() runtime.Object { return &v1alpha1.Binding{} }

// GetSingularName implements rest.SingularNameProvider.
func (Bindings) GetSingularName() string { return "binding" }

// Create implements rest.Creater.
func (b Bindings) Create(
	ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	binding := object.(*v1alpha1.Binding)
	warnOfIgnored(ctx, &binding.ObjectMeta)
	return b.bind(ctx, binding, admit, options)
}

func warnOfIgnored(ctx context.Context, metadata *metav1.ObjectMeta) {
	if metadata.UID != "" || metadata.ResourceVersion != "" {
		warning.AddWarning(ctx, "",
			"metadata.uid and metadata.resourceVersion are ignored except on pods/binding: use preconditions")
	}
}

func (b Bindings) bind(
	ctx context.Context, binding *v1alpha1.Binding, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	binding.Status = nil
	delete(binding.Annotations, corev1.LastAppliedConfigAnnotation)
	entry := v1alpha1.BindingSetEntry{
		ObjectMeta: binding.ObjectMeta, Target: binding.Target, Preconditions: binding.Preconditions,
		FailurePolicy: binding.FailurePolicy,
	}
	errs := slices.Concat(validation.Binding(nil, &entry, binding.Namespace),
		validation.DeliveryTimeout(binding.DeliveryTimeout), validation.Victims(binding.Victims, binding.Namespace))
	if len(errs) > 0 {
		return nil, invalid("Binding", binding.Name, errs...)
	}
	if err := admit(ctx, binding); err != nil {
		return nil, err
	}
	set := fit.Set{
		Requests: []fit.Request{requestFor(binding.Namespace, &entry)}, Deadline: deadline(binding.DeliveryTimeout),
		Victims: victimsFor(binding.Namespace, binding.Victims),
	}
	verdicts, err := b.Bind(ctx, set, dryrun.IsDryRun(options.DryRun))
	if err != nil {
		return nil, failure(err)
	}
	if err := refusal(binding, &verdicts[0]); err != nil {
		return nil, err
	}
	binding.Status = statusFor(&verdicts[0])
	return binding, nil
}

func deadline(timeout *metav1.Duration) time.Time {
	if timeout == nil {
		return time.Time{}
	}
	return time.Now().Add(timeout.Duration)
}

func requestFor(namespace string, entry *v1alpha1.BindingSetEntry) fit.Request {
	request := fit.Request{
		Namespace: namespace, Pod: entry.Name, Host: entry.Target.Name,
		Annotations: entry.Annotations, Labels: entry.Labels, Policy: entry.FailurePolicy,
	}
	if entry.Preconditions != nil {
		request.Preconditions = *entry.Preconditions
	}
	return request
}

func refusal(binding *v1alpha1.Binding, verdict *fit.Verdict) error {
	switch {
	case len(verdict.Invalid) > 0:
		return invalid("Binding", binding.Name, verdict.Invalid...)
	case len(verdict.Causes) == 0:
		return nil
	case len(verdict.Causes) == 1 && verdict.Causes[0].Type == v1alpha1.CausePodNotFound:
		return apierrors.NewNotFound(v1alpha1.Resource("pods"), binding.Name)
	}
	refused := conflict("pods", binding.Name,
		fmt.Sprintf("pod %q cannot be bound to host %q", binding.Name, binding.Target.Name),
		world.StatusCauses(verdict.Causes, ""))
	if verdict.Failure != "" {
		// Clients match this ending.
		refused.ErrStatus.Message += "; the pod was failed"
	}
	return refused
}

func statusFor(verdict *fit.Verdict) *v1alpha1.BindingStatus {
	status := &v1alpha1.BindingStatus{
		Result:            verdict.Result,
		StaticBindings:    append([]v1alpha1.ClaimBinding{}, verdict.Static...),
		DynamicProvisions: append([]v1alpha1.ClaimBinding{}, verdict.Dynamic...),
		Causes:            world.StatusCauses(verdict.Causes, ""),
		PodFailed:         verdict.Failure != "",
	}
	if verdict.Pod != nil {
		status.PodResourceVersion = verdict.Pod.ResourceVersion
	}
	return status
}
