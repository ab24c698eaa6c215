package validation

import (
	"maps"
	"slices"
	"strings"

	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Secrets checks all the secrets of a member. Its errors repeat no value, and no key that may be a value in the wrong
// place.
func Secrets(data map[string]string) field.ErrorList {
	path := field.NewPath("data")
	if errs := details(path, data); errs != nil {
		return errs
	}
	variables := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		variable := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(key))
		switch {
		case len(utilvalidation.IsConfigMapKey(key)) > 0:
			return field.ErrorList{field.Forbidden(path, "each key must be 1 to 253 letters, digits and -_.")}
		case strings.Contains(data[key], "\x00"):
			return field.ErrorList{field.Forbidden(path.Key(key), "must be text without NUL; encode it, as with base64")}
		case variables[variable] != "":
			return field.ErrorList{
				field.Forbidden(path.Key(key), "would share an environment variable with the key "+variables[variable]),
			}
		}
		variables[variable] = key
	}
	return nil
}
