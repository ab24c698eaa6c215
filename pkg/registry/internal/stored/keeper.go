package stored

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/registry/internal/validation"
)

var statusPath = field.NewPath("status")

// keeper collects what a request tried to do to the fields that the server owns.
type keeper struct {
	errs field.ErrorList
	// omitted lists the fields that have a value, and that the request left out.
	omitted []string
}

func (k *keeper) forbid(path *field.Path) {
	k.errs = append(k.errs, field.Forbidden(path, "is written by the server alone"))
}

// keep puts the old value back into a field of the status. Leaving the field out is no offence; another value is.
func keep[V any](k *keeper, name string, value *V, old V) {
	switch {
	case same(*value, old):
	case reflect.ValueOf(value).Elem().IsZero():
		k.omitted = append(k.omitted, statusPath.Child(name).String())
	default:
		k.forbid(statusPath.Child(name))
	}
	*value = old
}

// asStored compares times to the second, as they are stored. One in a request may be finer.
var asStored = func() conversion.Equalities {
	equalities := equality.Semantic.Copy()
	utilruntime.Must(equalities.AddFunc(func(a, b metav1.Time) bool { return a.Unix() == b.Unix() }))
	return equalities
}()

func same[V any](a, b V) bool { return asStored.DeepEqual(a, b) }

// keepConditions keeps the conditions of the server's types, and checks and dates the others.
func (k *keeper) keepConditions(conditions *[]metav1.Condition, old []metav1.Condition, owned ...string) {
	var kept, foreign []metav1.Condition
	for _, condition := range old {
		if slices.Contains(owned, condition.Type) {
			kept = append(kept, condition)
		}
	}
	for _, condition := range *conditions {
		before := meta.FindStatusCondition(old, condition.Type)
		if !slices.Contains(owned, condition.Type) {
			foreign = append(foreign, dated(condition, before))
		} else if before == nil || !same(condition, *before) {
			k.forbid(statusPath.Child("conditions").Key(condition.Type))
		}
	}
	k.errs = append(k.errs, validation.Conditions(foreign)...)
	if same(*conditions, old) {
		return
	}
	*conditions = slices.Concat(kept, foreign)
}

// dated fills in lastTransitionTime, so that a client can report a condition without reading it first.
func dated(condition metav1.Condition, before *metav1.Condition) metav1.Condition {
	switch {
	case !condition.LastTransitionTime.IsZero():
	case before != nil && before.Status == condition.Status:
		condition.LastTransitionTime = before.LastTransitionTime
	default:
		condition.LastTransitionTime = now()
	}
	return condition
}
