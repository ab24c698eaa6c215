package registry

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/storage/value"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/storage"
)

// encryptedLike has the served resource whose encryption an unserved one gets.
var encryptedLike = map[string]string{
	world.Secrets: world.Members, world.Reservations: world.Pods, world.ForeignVictims: world.Pods,
	world.Audits: world.Pods,
}

// Resources lists all that the API stores, for storage.Open. encrypted says whether there is any transformer.
func Resources(transformers value.ResourceTransformers, encrypted bool) []storage.Resource {
	resources := []storage.Resource{{
		Name:        "events",
		Codec:       scheme.StorageCodec(corev1.SchemeGroupVersion),
		Transformer: transformers.TransformerForResource(corev1.Resource("events")),
		Unwatched:   true,
	}, {
		Name:        world.ClaimRecords,
		Codec:       scheme.StorageCodec(v1alpha1.SchemeGroupVersion),
		Transformer: transformers.TransformerForResource(v1alpha1.Resource(world.Claims)),
		Journal:     true,
		Reseal:      encrypted,
	}}
	for _, name := range world.Resources() {
		resource := storage.Resource{
			Name:        name,
			Codec:       scheme.StorageCodec(v1alpha1.SchemeGroupVersion),
			Transformer: transformers.TransformerForResource(v1alpha1.Resource(name)),
			Share:       world.Compact,
		}
		if example, unserved := world.Unserved[name]; unserved {
			resource.Codec, resource.Transformer = scheme.UnservedCodec(example), nil // Most hold only numbers.
		}
		if like, sensitive := encryptedLike[name]; sensitive {
			resource.Transformer, resource.Reseal = transformers.TransformerForResource(v1alpha1.Resource(like)), encrypted
		}
		resources = append(resources, resource)
	}
	return resources
}
