package scheme

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
)

// StorageCodec encodes objects for etcd, as the JSON of the given version.
func StorageCodec(version schema.GroupVersion) runtime.Codec {
	serializer := json.NewSerializerWithOptions(json.DefaultMetaFactory, Scheme, Scheme, json.SerializerOptions{})
	return Codecs.CodecForVersions(serializer, serializer, schema.GroupVersions{version}, runtime.InternalGroupVersioner)
}
