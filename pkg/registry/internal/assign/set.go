package assign

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/apiserver/pkg/warning"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// BindingSets serves bindingsets.
type BindingSets struct {
	createOnly
	Bind Bind
}

// New implements rest.Storage.
func (BindingSets) New() runtime.Object { return &v1alpha1.BindingSet{} }

// GetSingularName implements rest.SingularNameProvider.
func (BindingSets) GetSingularName() string { return "bindingset" }

// Create implements rest.Creater.
func (b BindingSets) Create(
	ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	set := object.(*v1alpha1.BindingSet)
	prepareSet(ctx, set)
	if errs := validation.BindingSet(set); len(errs) > 0 {
		return nil, invalid("BindingSet", set.Name, errs...)
	}
	if err := admit(ctx, set); err != nil {
		return nil, err
	}
	requests := make([]fit.Request, len(set.Bindings))
	for i := range set.Bindings {
		requests[i] = requestFor(set.Namespace, &set.Bindings[i])
	}
	verdicts, err := b.Bind(ctx, fit.Set{
		Name: set.Name, Atomic: set.Mode == v1alpha1.ModeAtomic, Requests: requests, Deadline: deadline(set.DeliveryTimeout),
		Victims: victimsFor(set.Namespace, set.Victims), Preflight: set.Preflight, WhenBroken: set.WhenBroken,
	}, dryrun.IsDryRun(options.DryRun))
	if err != nil {
		return nil, failure(err)
	}
	if err := judgeSet(ctx, set, verdicts); err != nil {
		return nil, err
	}
	for i := range verdicts {
		set.Bindings[i].Status = statusFor(&verdicts[i])
	}
	return set, nil
}

func prepareSet(ctx context.Context, set *v1alpha1.BindingSet) {
	if set.Name == "" && set.GenerateName != "" {
		set.Name = names.SimpleNameGenerator.GenerateName(set.GenerateName)
	}
	for i := range set.Bindings {
		entry := &set.Bindings[i]
		entry.Status = nil
		delete(entry.Annotations, corev1.LastAppliedConfigAnnotation)
		warnOfIgnored(ctx, &entry.ObjectMeta)
	}
}

// judgeSet returns an error if the set stored nothing because of a verdict, and warns if it stored only part.
func judgeSet(ctx context.Context, set *v1alpha1.BindingSet, verdicts []fit.Verdict) error {
	var (
		errs    field.ErrorList
		causes  []metav1.StatusCause
		refused int
	)
	for i := range verdicts {
		if verdicts[i].Result != v1alpha1.ResultRefused {
			continue
		}
		refused++
		entry := field.NewPath("bindings").Index(i).String()
		for _, err := range verdicts[i].Invalid {
			err.Field = entry + "." + err.Field
			errs = append(errs, err)
		}
		causes = append(causes, world.StatusCauses(verdicts[i].Causes, entry)...)
	}
	switch {
	case len(errs) > 0:
		return invalid("BindingSet", set.Name, errs...)
	case refused == 0:
		return nil
	case set.Mode == v1alpha1.ModeAtomic:
		return conflict("bindingsets", set.Name,
			fmt.Sprintf("%d of %d bindings were refused, so none was made", refused, len(verdicts)), causes)
	}
	warning.AddWarning(ctx, "",
		fmt.Sprintf("%d of %d bindings were refused, the first being %s (%s): see each entry's status",
			refused, len(verdicts), causes[0].Field, causes[0].Type))
	return nil
}
