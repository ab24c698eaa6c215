package registry

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/storage/value"

	"berth.dev/berth/internal/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/storage"
)

// Resources lists all that the API stores, for storage.Open.
func Resources(transformers value.ResourceTransformers) []storage.Resource {
	resources := []storage.Resource{{
		Name:        "events",
		Codec:       scheme.StorageCodec(corev1.SchemeGroupVersion),
		Transformer: transformers.TransformerForResource(corev1.Resource("events")),
		Unwatched:   true,
	}}
	for _, name := range world.Resources() {
		resource := storage.Resource{
			Name:        name,
			Codec:       scheme.StorageCodec(v1alpha1.SchemeGroupVersion),
			Transformer: transformers.TransformerForResource(v1alpha1.Resource(name)),
			Share:       world.ShareLists,
		}
		if example, unserved := world.Unserved[name]; unserved {
			// Nobody could rewrite them under a new key, since they are not served. They hold little but names.
			resource.Codec, resource.Transformer = scheme.UnservedCodec(example), nil
		}
		resources = append(resources, resource)
	}
	return resources
}
