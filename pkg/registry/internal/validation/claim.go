package validation

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Claim checks a claim's spec.
func Claim(claim *v1alpha1.Claim) field.ErrorList {
	spec := &claim.Spec
	return slices.Concat(
		objectName(specPath.Child("pool"), spec.Pool),
		optionalName(specPath.Child("member"), spec.Member),
		resources(specPath.Child("requests"), spec.Requests),
		selectors(specPath.Child("selectors"), spec.Selectors),
		oneOf(specPath.Child("whenEmpty"), spec.WhenEmpty, v1alpha1.WhenEmptyWait, v1alpha1.WhenEmptyRefuse),
		positive(specPath.Child("leaseDuration"), spec.LeaseDuration),
		positive(specPath.Child("lifetime"), spec.Lifetime),
		memberAnnotations(specPath.Child("memberAnnotations"), spec.MemberAnnotations),
	)
}

func selectors(path *field.Path, list []metav1.LabelSelector) field.ErrorList {
	if len(list) > maxSelectors {
		return tooMany(path, len(list), maxSelectors)
	}
	errs := selectorWords(path, list...)
	if errs != nil {
		return errs
	}
	for i := range list {
		errs = append(errs, selector(path.Index(i), &list[i])...)
	}
	return errs
}

// The limit on details applies here too, so that a tenant cannot use up a member's room for annotations.
func memberAnnotations(path *field.Path, annotations map[string]string) field.ErrorList {
	if errs := details(path, annotations); len(errs) > 0 {
		return errs
	}
	errs := apivalidation.ValidateAnnotations(annotations, path)
	for key := range annotations {
		if !strings.HasPrefix(key, v1alpha1.MemberAnnotationPrefix) {
			errs = append(errs, field.Invalid(path, key, "must start with "+v1alpha1.MemberAnnotationPrefix))
		}
	}
	return errs
}

// ClaimUpdate checks a change to a claim's spec.
func ClaimUpdate(claim, old *v1alpha1.Claim) field.ErrorList {
	return unchanged(specPath, claim.Spec, old.Spec, "cannot change")
}
