// Package validation says what is wrong with an object, field by field. It expects defaults to be set.
package validation

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Limits on what one object may hold. They bound the work of a decision, and lie well above real use.
const (
	maxResources    = 128
	maxTaints       = 128
	maxTolerations  = 128
	maxHostPorts    = 1024
	maxPodClaims    = 64
	maxSelectors    = 32
	maxRequirements = 64
	// maxSelectorWords is for the keys and values of a selector, and for those of all the selectors of a claim together.
	maxSelectorWords = 256
	maxNamespaces    = 4096
	maxConditions    = 32
	maxFinalizers    = 32
	maxPoolSize      = 100_000
	// maxPoolBytes is for a pool's size times its template.
	maxPoolBytes    = 128 << 20
	maxDetailsBytes = 64 << 10
	maxReasonBytes  = 1 << 10
	maxMessageBytes = 32 << 10
)

var (
	metadataPath = field.NewPath("metadata")
	specPath     = field.NewPath("spec")
	statusPath   = field.NewPath("status")

	// Parsing caps a binary quantity at this value, so one that reaches it may have been larger.
	quantityCeiling = *resource.NewQuantity(math.MaxInt64, resource.DecimalSI)
)

// NewMetadata checks the metadata of an object that is being created.
func NewMetadata(object metav1.Object, namespaced bool) field.ErrorList {
	errs := apivalidation.ValidateObjectMetaAccessor(object, namespaced, apivalidation.NameIsDNSSubdomain, metadataPath)
	if object.GetResourceVersion() != "" {
		errs = append(errs, field.Forbidden(metadataPath.Child("resourceVersion"), "may not be set on a new object"))
	}
	return errs
}

// Conditions checks conditions that a client wrote.
func Conditions(conditions []metav1.Condition) field.ErrorList {
	path := statusPath.Child("conditions")
	if len(conditions) > maxConditions {
		return tooMany(path, len(conditions), maxConditions)
	}
	return metavalidation.ValidateConditions(conditions, path)
}

func tooMany(path *field.Path, count, limit int) field.ErrorList {
	return field.ErrorList{field.TooMany(path, count, limit)}
}

func invalid(path *field.Path, value string, problems []string) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range problems {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}

func objectName(path *field.Path, name string) field.ErrorList {
	if name == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	return optionalName(path, name)
}

func optionalName(path *field.Path, name string) field.ErrorList {
	if name == "" {
		return nil
	}
	return invalid(path, name, apivalidation.NameIsDNSSubdomain(name, false))
}

func oneOf[V ~string](path *field.Path, value V, allowed ...V) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), allowed)}
}

// uniqueList checks the length of a list, each item, and that no two items have the same identity.
func uniqueList[V any](
	path *field.Path, items []V, limit int, identity func(V) string, check func(*field.Path, V) field.ErrorList,
) field.ErrorList {
	if len(items) > limit {
		return tooMany(path, len(items), limit)
	}
	var errs field.ErrorList
	seen := make(map[string]bool, len(items))
	for i, item := range items {
		errs = append(errs, check(path.Index(i), item)...)
		id := identity(item)
		if seen[id] {
			errs = append(errs, field.Duplicate(path.Index(i), id))
		}
		seen[id] = true
	}
	return errs
}

func itself(text string) string { return text }

func resources(path *field.Path, list corev1.ResourceList) field.ErrorList {
	if len(list) > maxResources {
		return tooMany(path, len(list), maxResources)
	}
	var errs field.ErrorList
	for name, amount := range list {
		at := path.Key(string(name))
		errs = append(errs, metavalidation.ValidateLabelName(string(name), at)...)
		if amount.Sign() < 0 {
			errs = append(errs, field.Invalid(at, amount.String(), "must not be negative"))
		}
		if amount.Cmp(quantityCeiling) >= 0 {
			errs = append(errs, field.Invalid(at, field.OmitValueType{}, "must be less than 2^63-1"))
		}
	}
	return errs
}

func selector(path *field.Path, s *metav1.LabelSelector) field.ErrorList {
	if s == nil {
		return nil
	}
	if count := len(s.MatchLabels) + len(s.MatchExpressions); count > maxRequirements {
		return tooMany(path, count, maxRequirements)
	}
	if errs := selectorWords(path, *s); errs != nil {
		return errs
	}
	return metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, path)
}

func selectorWords(path *field.Path, selectors ...metav1.LabelSelector) field.ErrorList {
	words := 0
	for _, s := range selectors {
		words += 2*len(s.MatchLabels) + len(s.MatchExpressions)
		for _, expression := range s.MatchExpressions {
			words += len(expression.Values)
		}
	}
	if words <= maxSelectorWords {
		return nil
	}
	err := field.TooMany(path, words, maxSelectorWords)
	err.Detail = fmt.Sprintf("must have at most %d keys and values in all", maxSelectorWords)
	return field.ErrorList{err}
}

func positive(path *field.Path, duration *metav1.Duration) field.ErrorList {
	if duration == nil || duration.Duration > 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, duration.Duration.String(), "must be positive")}
}
