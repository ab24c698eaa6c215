package validation

import (
	"cmp"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Binding checks one binding for a pod of the namespace. The path is nil unless it is an entry of a set.
func Binding(path *field.Path, entry *v1alpha1.BindingSetEntry, namespace string) field.ErrorList {
	metadata, target := path.Child("metadata"), path.Child("target")
	errs := slices.Concat(
		objectName(metadata.Child("name"), entry.Name),
		metavalidation.ValidateLabels(entry.Labels, metadata.Child("labels")),
		apivalidation.ValidateAnnotations(entry.Annotations, metadata.Child("annotations")),
		objectName(target.Child("name"), entry.Target.Name),
		Preconditions(path, entry.Preconditions),
	)
	if entry.Namespace != "" && entry.Namespace != namespace {
		errs = append(errs,
			field.Invalid(metadata.Child("namespace"), entry.Namespace, "must be the namespace of the request"))
	}
	if entry.Target.Kind != "" {
		errs = append(errs, oneOf(target.Child("kind"), entry.Target.Kind, "Host", "Node")...)
	}
	if entry.FailurePolicy != "" {
		errs = append(errs,
			oneOf(path.Child("failurePolicy"), entry.FailurePolicy, v1alpha1.FailOnUnfit, v1alpha1.FailAlways,
				v1alpha1.FailNever)...)
	}
	return errs
}

// Victims checks that field of a binding or of a set in the namespace.
func Victims(victims []v1alpha1.Victim, namespace string) field.ErrorList {
	identity := func(v v1alpha1.Victim) string { return cmp.Or(v.Namespace, namespace) + "/" + v.Name }
	return uniqueList(field.NewPath("victims"), victims, v1alpha1.MaxBindingSetSize, identity,
		func(path *field.Path, v v1alpha1.Victim) field.ErrorList {
			at := cmp.Or(v.Namespace, namespace)
			return append(objectName(path.Child("name"), v.Name),
				invalid(path.Child("namespace"), at, apivalidation.ValidateNamespaceName(at, false))...)
		})
}

// gang checks the fields that only an Atomic set may have.
func gang(set *v1alpha1.BindingSet) field.ErrorList {
	errs := append(Victims(set.Victims, set.Namespace),
		oneOf(field.NewPath("whenBroken"), cmp.Or(set.WhenBroken, v1alpha1.WhenBrokenKeep), v1alpha1.WhenBrokenKeep,
			v1alpha1.WhenBrokenDelete)...)
	forbid := func(name string, given bool) {
		if given && set.Mode == v1alpha1.ModeIndependent {
			errs = append(errs, field.Forbidden(field.NewPath(name), "needs the mode Atomic"))
		}
	}
	forbid("victims", len(set.Victims) > 0)
	forbid("preflight", set.Preflight)
	forbid("whenBroken", set.WhenBroken == v1alpha1.WhenBrokenDelete)
	return errs
}

// DeliveryTimeout checks that field of a binding or of a set.
func DeliveryTimeout(timeout *metav1.Duration) field.ErrorList {
	return positive(field.NewPath("deliveryTimeout"), timeout)
}

// Preconditions refuses a precondition that is given but empty: it is most likely a variable that was never set.
func Preconditions(parent *field.Path, preconditions *metav1.Preconditions) field.ErrorList {
	if preconditions == nil {
		return nil
	}
	var errs field.ErrorList
	if uid := preconditions.UID; uid != nil && *uid == "" {
		errs = append(errs, field.Invalid(parent.Child("preconditions", "uid"), "", "must not be empty"))
	}
	if version := preconditions.ResourceVersion; version != nil && *version == "" {
		errs = append(errs, field.Invalid(parent.Child("preconditions", "resourceVersion"), "", "must not be empty"))
	}
	return errs
}

// BindingSet checks a set and each of its entries.
func BindingSet(set *v1alpha1.BindingSet) field.ErrorList {
	path := field.NewPath("bindings")
	if len(set.Bindings) == 0 {
		return field.ErrorList{field.Required(path, "a set needs at least one entry")}
	}
	if len(set.Bindings) > v1alpha1.MaxBindingSetSize {
		return tooMany(path, len(set.Bindings), v1alpha1.MaxBindingSetSize)
	}
	errs := slices.Concat(
		optionalName(metadataPath.Child("name"), set.Name),
		oneOf(field.NewPath("mode"), set.Mode, v1alpha1.ModeAtomic, v1alpha1.ModeIndependent),
		DeliveryTimeout(set.DeliveryTimeout),
		gang(set),
	)
	named := make(map[string]bool, len(set.Bindings))
	for i := range set.Bindings {
		entry := &set.Bindings[i]
		errs = append(errs, Binding(path.Index(i), entry, set.Namespace)...)
		if named[entry.Name] && entry.Name != "" {
			errs = append(errs, field.Duplicate(path.Index(i).Child("metadata", "name"), entry.Name))
		}
		named[entry.Name] = true
	}
	return errs
}

// maxReported bounds an answer, and the time to word it, which grows with the square of the count.
const maxReported = 100

// Trim drops the errors beyond those that anyone would read.
func Trim(errs field.ErrorList) field.ErrorList { return errs[:min(len(errs), maxReported)] }
