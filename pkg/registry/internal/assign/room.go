package assign

import (
	"context"

	"berth.dev/berth/internal/fit"
)

// plainBindingBytes is the metadata that a binding may bring however full storage is, so that pods are still scheduled.
const plainBindingBytes = 4 << 10

// Reserving has the annotations and labels of bindings reserve room in storage, as an update of their pods would.
func Reserving(bind Bind, reserve func(size func() int) (release func(), err error)) Bind {
	return func(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
		release, err := reserve(func() (size int) {
			for i := range set.Requests {
				size += max(0, textBytes(set.Requests[i].Annotations)+textBytes(set.Requests[i].Labels)-plainBindingBytes)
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

func textBytes(entries map[string]string) (size int) {
	for key, value := range entries {
		size += len(key) + len(value)
	}
	return size
}
