package stored

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
)

// createAttempts bounds the retries of a create that found its name taken, where another try can help.
const createAttempts = 8

// diverted stops the generic registry just before it would store a new object, and carries that object out.
// Validating admission is the last step of every route that creates (POST, server-side apply, and a dry run of either),
// so one hook there covers them all.
type diverted struct{ object runtime.Object }

func (diverted) Error() string { return "the object must be created through the ledger" }

func (s *store[P]) divert(admit rest.ValidateObjectFunc) rest.ValidateObjectFunc {
	return func(ctx context.Context, object runtime.Object) error {
		if err := admit(ctx, object); err != nil {
			return err
		}
		if s.kind.commit == nil || s.kind.assigns != nil && !s.kind.assigns(object.(P)) {
			return nil
		}
		return diverted{object}
	}
}

func (s *store[P]) commit(ctx context.Context, d diverted, dryRun []string) (runtime.Object, error) {
	created, err := s.kind.commit(ctx, d.object.(P), dryrun.IsDryRun(dryRun))
	if err != nil {
		return nil, err
	}
	return created, nil
}

func (s *store[P]) Create(
	ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	// The generic registry generates a name on a copy, so each attempt gets another.
	generated := object.(P).GetName() == ""
	for attempt := 1; ; attempt++ {
		created, err := s.Store.Create(ctx, object, s.divert(admit), options)
		d, isDiverted := errors.AsType[diverted](err)
		if !isDiverted {
			return created, err
		}
		created, err = s.commit(ctx, d, options.DryRun)
		if !generated || !apierrors.IsAlreadyExists(err) || attempt == createAttempts {
			return created, err
		}
	}
}

func (s *store[P]) Update(ctx context.Context, name string, change rest.UpdatedObjectInfo,
	admitCreate rest.ValidateObjectFunc,
	admitUpdate rest.ValidateObjectUpdateFunc, mayCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	for attempt := 1; ; attempt++ {
		updated, isNew, err := s.Store.Update(ctx, name, change, s.divert(admitCreate), admitUpdate, mayCreate, options)
		d, isDiverted := errors.AsType[diverted](err)
		if !isDiverted {
			return updated, isNew, err
		}
		// If someone else creates the object first, the next attempt applies the change to theirs.
		created, err := s.commit(ctx, d, options.DryRun)
		if !apierrors.IsAlreadyExists(err) || attempt == createAttempts {
			return created, err == nil, err
		}
	}
}
