package registry

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"berth.dev/berth/pkg/client/applyconfiguration"
	"berth.dev/berth/pkg/registry/internal/scheme"
)

// The converters in this file serve creates. Only server-side apply converts back, so they do not.

// noFields shows a field manager every object as empty, which leaves it nothing to record.
type noFields struct{ managedfields.TypeConverter }

func (noFields) ObjectToTyped(runtime.Object, ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return typed.DeducedParseableType.FromUnstructured(nil)
}

// structFields does not check objects against their schema, which a Go struct cannot depart from.
type structFields struct {
	managedfields.TypeConverter
	example *typed.TypedValue
}

func newStructFields(example runtime.Object) structFields {
	converted, err := applyconfiguration.NewTypeConverter(scheme.Published).ObjectToTyped(example)
	utilruntime.Must(err)
	return structFields{example: converted}
}

func (s structFields) ObjectToTyped(object runtime.Object, _ ...typed.ValidationOptions) (*typed.TypedValue, error) {
	reflected, err := value.NewValueReflect(object)
	if err != nil {
		return nil, err
	}
	//nolint:staticcheck // It is deprecated because checking is said to be cheap, but that took 6% of the CPU of a claim.
	return typed.AsTypedUnvalidated(reflected, s.example.Schema(), s.example.TypeRef()), nil
}
