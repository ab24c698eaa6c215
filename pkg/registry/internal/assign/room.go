package assign

import (
	"context"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
)

// plainBindingBytes is the metadata that a binding may bring however full storage is, so that pods are still scheduled.
const plainBindingBytes = 4 << 10

// Reserving has the annotations and labels of bindings reserve room in storage, as an update of their pods would.
func Reserving(bind Bind, reserve func(size func() int) (release func(), err error)) Bind {
	return func(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
		release, err := reserve(func() (size int) {
			for i := range set.Requests {
				r := &set.Requests[i]
				size += max(0, world.TextSize(r.Annotations)+world.TextSize(r.Labels)-plainBindingBytes)
			}
			return size
		})
		if err != nil {
			return nil, err
		}
		defer release()
		return bind(ctx, set, dryRun)
	}
}
