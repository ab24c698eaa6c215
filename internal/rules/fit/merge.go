package fit

import (
	"fmt"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MaxItems bounds every list and map of a request. A pod beyond it could never be updated.
const MaxItems = 4096

func checkMerge(pod *api.Pod, r *Request) field.ErrorList {
	return slices.Concat(checkMergedSize(pod, r), checkMergedCount("annotations", pod.Annotations, r.Annotations),
		checkMergedCount("labels", pod.Labels, r.Labels))
}

func checkMergedCount(name string, have, added map[string]string) field.ErrorList {
	if len(have)+len(added) <= MaxItems {
		return nil
	}
	count := len(world.Merged(have, added))
	if count <= MaxItems {
		return nil
	}
	err := field.TooMany(field.NewPath("metadata", name), count, MaxItems)
	err.Detail = "merged with the pod's, they " + err.Detail
	return field.ErrorList{err}
}

func checkMergedSize(pod *api.Pod, r *Request) field.ErrorList {
	size := 0
	for key, value := range r.Annotations {
		size += len(key) + len(value)
	}
	for key, value := range pod.Annotations {
		if _, replaced := r.Annotations[key]; !replaced {
			size += len(key) + len(value)
		}
	}
	if size <= apivalidation.TotalAnnotationSizeLimitB {
		return nil
	}
	err := field.TooLong(field.NewPath("metadata", "annotations"), "", apivalidation.TotalAnnotationSizeLimitB)
	err.Detail = fmt.Sprintf("merged with the pod's they take %d bytes, and %s", size, err.Detail)
	return field.ErrorList{err}
}
