package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ClaimSet checks a set, and what its entries may not have in common. Each entry is checked as a Claim besides.
func ClaimSet(set *v1alpha1.ClaimSet) field.ErrorList {
	path := field.NewPath("claims")
	if len(set.Claims) == 0 {
		return field.ErrorList{field.Required(path, "a set needs at least one entry")}
	}
	if len(set.Claims) > v1alpha1.MaxClaimSetSize {
		return tooMany(path, len(set.Claims), v1alpha1.MaxClaimSetSize)
	}
	errs := slices.Concat(
		objectName(metadataPath.Child("name"), set.Name),
		oneOf(field.NewPath("whenEmpty"), set.WhenEmpty, v1alpha1.WhenEmptyWait, v1alpha1.WhenEmptyRefuse),
	)
	names, members := map[string]bool{}, map[string]bool{}
	once := func(path *field.Path, seen map[string]bool, name string) {
		if seen[name] && name != "" {
			errs = append(errs, field.Duplicate(path, name))
		}
		seen[name] = true
	}
	for i := range set.Claims {
		entry, at := &set.Claims[i], path.Index(i)
		once(at.Child("metadata", "name"), names, entry.Name)
		once(at.Child("spec", "member"), members, entry.Spec.Member)
		if entry.Namespace != "" && entry.Namespace != set.Namespace {
			errs = append(errs,
				field.Invalid(at.Child("metadata", "namespace"), entry.Namespace, "must be the namespace of the request"))
		}
		if own := entry.Spec.WhenEmpty; own != "" && own != v1alpha1.WhenEmptyWait && own != set.WhenEmpty {
			errs = append(errs, field.Invalid(at.Child("spec", "whenEmpty"), string(own), "set the set's whenEmpty instead"))
		}
	}
	return errs
}
