package validation

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const maxGraceSeconds = 3600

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
		inRange(specPath.Child("terminationGracePeriodSeconds"), spec.TerminationGracePeriodSeconds, 0, maxGraceSeconds),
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
	rest := claim.Spec
	rest.Lifetime = old.Spec.Lifetime
	if errs := unchanged(specPath, rest, old.Spec, "cannot change"); len(errs) > 0 {
		return errs
	}
	if phase := old.Status.Phase; phase == v1alpha1.ClaimExpired || phase == v1alpha1.ClaimLost {
		return field.ErrorList{field.Forbidden(specPath.Child("lifetime"), "cannot change, because the claim has ended")}
	}
	return nil
}

// ClaimLifetime checks a changed lifetime against the pool's.
func ClaimLifetime(claim *v1alpha1.Claim, pool *v1alpha1.Pool) field.ErrorList {
	lifetime, most := claim.Spec.Lifetime, pool.Spec.MaxLifetime
	if lifetime == nil || most == nil || lifetime.Duration <= most.Duration {
		return nil
	}
	return field.ErrorList{field.Invalid(specPath.Child("lifetime"), lifetime.Duration.String(),
		"must be at most the pool's maxLifetime, "+most.Duration.String())}
}

// ClaimReport checks a holder's report.
func ClaimReport(report *v1alpha1.ClaimReport) field.ErrorList {
	path := field.NewPath("broken")
	if strings.TrimSpace(report.Broken) == "" {
		return field.ErrorList{field.Required(path, "say what is wrong with the member")}
	}
	return append(bounded(path, report.Broken, maxReasonBytes), Preconditions(nil, report.Preconditions)...)
}
