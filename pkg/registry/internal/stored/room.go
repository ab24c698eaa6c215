package stored

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
)

// Reserve keeps room in storage for a write that adds so many bytes, until release is called. It fails with a status.
type Reserve func(size func() int) (release func(), err error)

// upkeepBytes is what an update may add however full storage is: a report, a lease, or a record of who wrote a field.
const upkeepBytes = 4 << 10

// sizeOf is about what an object takes in storage. Every served kind has the method.
func sizeOf(object runtime.Object) int { return object.(interface{ Size() int }).Size() }

// For reserves room for a new object.
func (r Reserve) For(object runtime.Object) (release func(), err error) {
	return r(func() int { return sizeOf(object) })
}

// BeforeUpdate has an update that grows an object reserve room, once next has let it pass.
func (r Reserve) BeforeUpdate(next genericregistry.BeginUpdateFunc) genericregistry.BeginUpdateFunc {
	return func(
		ctx context.Context, object, old runtime.Object, options *metav1.UpdateOptions,
	) (genericregistry.FinishFunc, error) {
		finish, err := next(ctx, object, old, options)
		if err != nil {
			return nil, err
		}
		release, err := r(func() int { return sizeOf(object) - sizeOf(old) - upkeepBytes })
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, success bool) {
			release()
			finish(ctx, success)
		}, nil
	}
}
