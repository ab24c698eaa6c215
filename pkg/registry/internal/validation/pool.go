package validation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Pool checks a pool's spec.
func Pool(pool *v1alpha1.Pool) field.ErrorList {
	spec := &pool.Spec
	errs := slices.Concat(
		uniqueList(specPath.Child("namespaces"), spec.Namespaces, maxNamespaces, itself, namespaceOrAll),
		oneOf(specPath.Child("bindingMode"), spec.BindingMode, v1alpha1.BindImmediate, v1alpha1.BindWaitForHost),
		oneOf(specPath.Child("reclaimPolicy"), spec.ReclaimPolicy, v1alpha1.ReclaimClean, v1alpha1.ReclaimReuse,
			v1alpha1.ReclaimDelete),
		positive(specPath.Child("maxLifetime"), spec.MaxLifetime),
		positive(specPath.Child("defaultLeaseDuration"), spec.DefaultLeaseDuration),
		limitsByNamespace(specPath.Child("maxByNamespace"), spec.MaxByNamespace),
		apivalidation.ValidateNonnegativeField(int64(spec.MaxPriority), specPath.Child("maxPriority")),
		timeouts(specPath.Child("timeouts"), spec.Timeouts),
		notNegative(specPath.Child("deleteBrokenAfter"), spec.DeleteBrokenAfter),
		notNegative(specPath.Child("deleteClaimsAfter"), spec.DeleteClaimsAfter),
		template(specPath.Child("template"), &spec.Template),
	)
	if len(spec.Namespaces) == 0 {
		errs = append(errs,
			field.Required(specPath.Child("namespaces"), `list the namespaces that may claim, or "*" for all`))
	}
	if spec.Provisioning && spec.BindingMode != v1alpha1.BindWaitForHost {
		errs = append(errs, field.Forbidden(specPath.Child("provisioning"), "needs the binding mode WaitForHost"))
	}
	if spec.Size != nil {
		errs = append(errs, poolSize(specPath.Child("size"), int64(*spec.Size), &spec.Template)...)
	}
	if spec.MaxSize != nil {
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*spec.MaxSize), specPath.Child("maxSize"))...)
	}
	if limit := spec.MaxPerNamespace; limit != nil {
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*limit), specPath.Child("maxPerNamespace"))...)
	}
	if spec.Choice != "" {
		errs = append(errs,
			oneOf(specPath.Child("choice"), spec.Choice, v1alpha1.ChooseOldest, v1alpha1.ChooseLeastRecentlyUsed)...)
	}
	if spec.Rollout != "" {
		errs = append(errs, oneOf(specPath.Child("rollout"), spec.Rollout, v1alpha1.RolloutNever, v1alpha1.RolloutReplace)...)
	}
	return errs
}

func limitsByNamespace(path *field.Path, limits map[string]int32) (errs field.ErrorList) {
	for _, namespace := range slices.Sorted(maps.Keys(limits)) {
		errs = slices.Concat(errs, invalid(path, namespace, apivalidation.ValidateNamespaceName(namespace, false)),
			apivalidation.ValidateNonnegativeField(int64(limits[namespace]), path.Key(namespace)))
	}
	return errs
}

func poolSize(path *field.Path, size int64, template *v1alpha1.MemberTemplate) field.ErrorList {
	if errs := inRange(path, size, 0, maxPoolSize); errs != nil {
		return errs
	}
	encoded, _ := json.Marshal(template) // The type always encodes.
	if most := int64(maxPoolBytes / len(encoded)); size > most {
		return field.ErrorList{field.Invalid(path, size, fmt.Sprintf(
			"must be at most %d, because size times the %d bytes of spec.template may be at most %d MiB", most, len(encoded),
			maxPoolBytes>>20))}
	}
	return nil
}

// timeouts are for the states in which a member waits for work to be done.
func timeouts(path *field.Path, limits map[v1alpha1.MemberState]metav1.Duration) field.ErrorList {
	var errs field.ErrorList
	for _, state := range slices.Sorted(maps.Keys(limits)) {
		at := path.Key(string(state))
		errs = append(errs, oneOf(at, state, v1alpha1.MemberInstalling, v1alpha1.MemberDirty, v1alpha1.MemberCleaning,
			v1alpha1.MemberResuming, v1alpha1.TimeoutTerminating)...)
		errs = append(errs, positive(at, new(limits[state]))...)
	}
	return errs
}

func notNegative(path *field.Path, duration *metav1.Duration) field.ErrorList {
	if duration == nil || duration.Duration >= 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, duration.Duration.String(), "must not be negative")}
}

// finalizer leaves out those of the garbage collector, which have no prefix, and berth's own.
func finalizer(path *field.Path, name string) field.ErrorList {
	if name == v1alpha1.Finalizer || !strings.Contains(name, "/") {
		return field.ErrorList{field.Invalid(path, name, "must be a name of your own, such as example.com/teardown")}
	}
	return apivalidation.ValidateFinalizerName(name, path)
}

func namespaceOrAll(path *field.Path, name string) field.ErrorList {
	if name == "*" {
		return nil
	}
	return invalid(path, name, apivalidation.ValidateNamespaceName(name, false))
}

func template(path *field.Path, t *v1alpha1.MemberTemplate) field.ErrorList {
	errs := slices.Concat(
		metavalidation.ValidateLabels(t.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(t.Annotations, path.Child("annotations")),
		resources(path.Child("capacity"), t.Capacity),
		uniqueList(path.Child("finalizers"), t.Finalizers, maxFinalizers, itself, finalizer),
	)
	for key := range t.Annotations {
		if strings.HasPrefix(key, v1alpha1.MemberAnnotationPrefix) {
			errs = append(errs,
				field.Forbidden(path.Child("annotations").Key(key), "this prefix is for the claim that holds a member"))
		}
	}
	return errs
}
