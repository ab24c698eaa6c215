package validation

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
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
		errs = append(errs, inRange(specPath.Child("size"), int64(*spec.Size), 0, maxPoolSize)...)
	}
	if spec.MaxSize != nil {
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*spec.MaxSize), specPath.Child("maxSize"))...)
	}
	return errs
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
	)
	for key := range t.Annotations {
		if strings.HasPrefix(key, v1alpha1.MemberAnnotationPrefix) {
			errs = append(errs,
				field.Forbidden(path.Child("annotations").Key(key), "this prefix is for the claim that holds a member"))
		}
	}
	return errs
}
