package stored

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"

	"berth.dev/berth/internal/rules/world"
)

// createAttempts bounds the retries of a create that found its name taken, where another try can help.
const createAttempts = 8

// Create leaves to the generic registry the objects that can assign nothing.
func (s *store[P]) Create(
	ctx context.Context, given runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	release, err := s.reserve.For(given)
	if err != nil {
		return nil, err
	}
	defer release()
	object := given.(P)
	if s.kind.commit == nil || s.kind.assigns != nil && !s.kind.assigns(object) {
		return CreateIn(ctx, s.Store, object, admit, options)
	}
	if object.GetName() != "" || object.GetGenerateName() == "" {
		return s.commit(ctx, object, admit, options)
	}
	for attempt := 1; ; attempt++ {
		named := object.DeepCopyObject().(P)
		named.SetName(s.CreateStrategy.GenerateName(object.GetGenerateName()))
		created, err := s.commit(ctx, named, admit, options)
		if !apierrors.IsAlreadyExists(err) || attempt == createAttempts {
			return created, err
		}
	}
}

// CreateIn has a generic registry create an object. Its dry run takes any failure to read the name for a sign that the
// name is free, so a dry run that succeeds reads it again.
func CreateIn(
	ctx context.Context, registry *genericregistry.Store, object runtime.Object, admit rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	created, err := registry.Create(ctx, object, admit, options)
	if err != nil || !dryrun.IsDryRun(options.DryRun) {
		return created, err
	}
	name := created.(metav1.Object).GetName()
	switch _, err := registry.Get(ctx, name, &metav1.GetOptions{}); {
	case err == nil:
		return nil, apierrors.NewAlreadyExists(registry.DefaultQualifiedResource, name)
	case !apierrors.IsNotFound(err):
		return nil, err
	}
	return created, nil
}

func (s *store[P]) commit(
	ctx context.Context, object P, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	rest.FillObjectMetaSystemFields(object)
	if err := rest.BeforeCreate(s.CreateStrategy, ctx, object); err != nil {
		return nil, err
	}
	if err := admit(ctx, object.DeepCopyObject()); err != nil {
		return nil, err
	}
	world.Compact(object)
	created, err := s.kind.commit(ctx, object, dryrun.IsDryRun(options.DryRun))
	if err != nil {
		return nil, err
	}
	return created, nil
}

// Update sends a server-side apply of a missing object to Create. The generic registry would store it itself.
func (s *store[P]) Update(
	ctx context.Context, name string, change rest.UpdatedObjectInfo, admitCreate rest.ValidateObjectFunc,
	admitUpdate rest.ValidateObjectUpdateFunc, mayCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	for attempt := 1; ; attempt++ {
		updated, _, err := s.Store.Update(ctx, name, change, admitCreate, admitUpdate, false, options)
		if !mayCreate || !s.isMissing(err, name) {
			return updated, false, err
		}
		object, err := change.UpdatedObject(ctx, s.New())
		if err != nil {
			return nil, false, err
		}
		rest.WipeObjectMetaSystemFields(object.(P))
		// If someone else creates the object first, the next attempt applies the change to theirs.
		created, err := s.Create(ctx, object, admitCreate, &metav1.CreateOptions{
			DryRun: options.DryRun, FieldManager: options.FieldManager, FieldValidation: options.FieldValidation,
		})
		if !apierrors.IsAlreadyExists(err) || attempt == createAttempts {
			return created, err == nil, err
		}
	}
}

// isMissing tells this object's absence from another's, which admission may report.
func (s *store[P]) isMissing(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Kind == s.kind.plural && details.Name == name
}
