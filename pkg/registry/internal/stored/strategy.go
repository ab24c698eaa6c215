package stored

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/table"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// strategy governs writes to an object's metadata and spec.
type strategy[P table.Object] struct {
	runtime.ObjectTyper
	names.NameGenerator
	kind *kind[P]
}

func (s strategy[P]) NamespaceScoped() bool                                   { return s.kind.namespaced }
func (strategy[P]) AllowCreateOnUpdate(context.Context) bool                  { return false }
func (strategy[P]) AllowUnconditionalUpdate(context.Context) bool             { return true }
func (strategy[P]) Canonicalize(runtime.Object)                               {}
func (strategy[P]) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }
func (strategy[P]) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string {
	return nil
}

func (strategy[P]) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return resetFields(fieldpath.MakePathOrDie("status"))
}

func resetFields(paths ...fieldpath.Path) map[fieldpath.APIVersion]*fieldpath.Set {
	return map[fieldpath.APIVersion]*fieldpath.Set{
		fieldpath.APIVersion(v1alpha1.SchemeGroupVersion.String()): fieldpath.NewSet(paths...),
	}
}

func (s strategy[P]) PrepareForCreate(ctx context.Context, given runtime.Object) {
	object, empty := given.(P), s.kind.newObject()
	if s.kind.recognize != nil {
		s.kind.recognize(object)
	}
	var k keeper
	s.kind.keepAssignment(&k, object, empty)
	for _, forged := range k.errs {
		warning.AddWarning(ctx, "", forged.Field+" is written by the server alone, and was dropped")
	}
	if s.kind.misplaced != nil && s.kind.misplaced(object) != "" {
		warning.AddWarning(ctx, "", s.kind.misplaced(object))
	}
	s.kind.copyStatus(object, empty)
	if s.kind.complete != nil {
		s.kind.complete(object, empty)
	}
	if s.kind.protected && !isProtected(object) {
		protect(object)
	}
	object.SetGeneration(1)
	object.SetCreationTimestamp(now())
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
}

func isProtected(object metav1.Object) bool {
	return slices.Contains(object.GetFinalizers(), v1alpha1.Finalizer)
}

func protect(object metav1.Object) {
	object.SetFinalizers(append(slices.Clone(object.GetFinalizers()), v1alpha1.Finalizer))
}

func (s strategy[P]) Validate(_ context.Context, given runtime.Object) field.ErrorList {
	object := given.(P)
	return validation.Trim(append(validation.NewMetadata(object, s.kind.namespaced), s.kind.validate(object)...))
}

// beginUpdate sees the request's status before PrepareForUpdate discards it.
func (s strategy[P]) beginUpdate(
	ctx context.Context, object, old runtime.Object, _ *metav1.UpdateOptions,
) (genericregistry.FinishFunc, error) {
	if err := s.checkWritable(object.(P), old.(P)); err != nil {
		return nil, err
	}
	var k keeper
	s.kind.keepAssignment(&k, object.(P), old.(P))
	return s.judge(ctx, &k, old.(P))
}

func (s strategy[P]) judge(ctx context.Context, k *keeper, old P) (genericregistry.FinishFunc, error) {
	if len(k.errs) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: v1alpha1.GroupName, Kind: s.kind.name}, old.GetName(),
			validation.Trim(k.errs))
	}
	for _, path := range k.omitted {
		warning.AddWarning(ctx, "", path+" is written by the server alone, and was kept")
	}
	return func(context.Context, bool) {}, nil
}

// checkWritable lets through, on a read-only object, only what the garbage collector does:
// taking away its own finalizers, and owner references.
func (s strategy[P]) checkWritable(object, old P) error {
	if s.kind.readOnly == nil || s.kind.readOnly(old) == "" {
		return nil
	}
	allowed := old.DeepCopyObject().(P)
	allowed.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	allowed.SetManagedFields(object.GetManagedFields())
	allowed.SetFinalizers(slices.DeleteFunc(allowed.GetFinalizers(), func(finalizer string) bool {
		return finalizer != v1alpha1.Finalizer && !slices.Contains(object.GetFinalizers(), finalizer)
	}))
	allowed.SetOwnerReferences(slices.DeleteFunc(allowed.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return !slices.ContainsFunc(object.GetOwnerReferences(), func(o metav1.OwnerReference) bool {
			return o.UID == owner.UID
		})
	}))
	if same(object, allowed) {
		return nil
	}
	return apierrors.NewForbidden(v1alpha1.Resource(s.kind.plural), old.GetName(), errors.New(s.kind.readOnly(old)))
}

func (s strategy[P]) PrepareForUpdate(ctx context.Context, given, stored runtime.Object) {
	object, old := given.(P), stored.(P)
	alignKind(object, old)
	s.kind.copyStatus(object, old)
	if s.kind.complete != nil {
		s.kind.complete(object, old)
	}
	if s.kind.protected && isProtected(old) && !isProtected(object) {
		protect(object)
		warning.AddWarning(ctx, "", "metadata.finalizers: only the server removes "+v1alpha1.Finalizer+", so it was put back")
	}
	if !s.sameSpec(object, old) {
		object.SetGeneration(old.GetGeneration() + 1)
	}
}

// alignKind lets the generic registry see that an update changes nothing, however each side was decoded.
func alignKind(object, old runtime.Object) {
	object.GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
}

func (s strategy[P]) sameSpec(object, old P) bool {
	first, second := s.kind.newObject(), s.kind.newObject()
	s.kind.copySpec(first, object)
	s.kind.copySpec(second, old)
	return same(first, second)
}

// ValidateUpdate passes a spec that is unchanged, so that finalizers can always be removed.
func (s strategy[P]) ValidateUpdate(ctx context.Context, given, stored runtime.Object) field.ErrorList {
	object, old := given.(P), stored.(P)
	if object.GetGeneration() == old.GetGeneration() {
		return nil
	}
	if errs := s.kind.validate(object); len(errs) > 0 || s.kind.validateUpdate == nil {
		return validation.Trim(errs)
	}
	if errs := s.kind.validateUpdate(object, old); len(errs) > 0 || s.kind.admitUpdate == nil {
		return errs
	}
	return s.kind.admitUpdate(ctx, object, old)
}

// CheckGracefulDelete implements rest.RESTGracefulDeleteStrategy.
func (s strategy[P]) CheckGracefulDelete(_ context.Context, object runtime.Object, options *metav1.DeleteOptions) bool {
	if s.kind.gracePeriod == nil {
		return false
	}
	most := s.kind.gracePeriod(object.(P))
	options.GracePeriodSeconds = new(min(most, ptr.Deref(options.GracePeriodSeconds, most)))
	return *options.GracePeriodSeconds > 0
}

// statusStrategy governs writes to the status subresource.
type statusStrategy[P table.Object] struct{ strategy[P] }

func (statusStrategy[P]) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return resetFields(fieldpath.MakePathOrDie("spec"), fieldpath.MakePathOrDie("metadata"))
}

func (s statusStrategy[P]) beginUpdate(
	ctx context.Context, object, old runtime.Object, options *metav1.UpdateOptions,
) (genericregistry.FinishFunc, error) {
	if err := s.checkWritable(object.(P), old.(P)); err != nil {
		return nil, err
	}
	var assignment, rest keeper
	s.kind.keepAssignment(&assignment, object.(P), old.(P))
	s.kind.keepStatus(&rest, object.(P), old.(P))
	// Leaving out anything but an assignment is routine, and earns no warning.
	assignment.errs = append(assignment.errs, rest.errs...)
	finish, err := s.judge(ctx, &assignment, old.(P))
	if err != nil || s.kind.reported == nil || dryrun.IsDryRun(options.DryRun) {
		return finish, err
	}
	return func(_ context.Context, stored bool) {
		if stored {
			s.kind.reported(object.(P), old.(P))
		}
	}, nil
}

func (s statusStrategy[P]) PrepareForUpdate(_ context.Context, given, stored runtime.Object) {
	object, old := given.(P), stored.(P)
	alignKind(object, old)
	s.kind.copySpec(object, old)
	metav1.ResetObjectMetaForStatus(object, old)
}

func (s statusStrategy[P]) ValidateUpdate(_ context.Context, object, old runtime.Object) field.ErrorList {
	if s.kind.validateStatus == nil {
		return nil
	}
	return validation.Trim(s.kind.validateStatus(object.(P), old.(P)))
}
