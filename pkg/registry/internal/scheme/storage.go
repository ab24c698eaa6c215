package scheme

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/recognizer"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// StorageCodec encodes objects for etcd, as the protobuf of the given version. It also decodes JSON.
func StorageCodec(version schema.GroupVersion) runtime.Codec {
	binary := protobuf.NewSerializer(Scheme, Scheme)
	text := json.NewSerializerWithOptions(json.DefaultMetaFactory, Scheme, Scheme, json.SerializerOptions{})
	return Codecs.CodecForVersions(binary, recognizer.NewDecoder(binary, text), schema.GroupVersions{version},
		runtime.InternalGroupVersioner)
}

// UnservedCodec stores a kind that is no part of the API, as JSON.
func UnservedCodec(kind runtime.Object) runtime.Codec {
	own := runtime.NewScheme()
	own.AddKnownTypes(v1alpha1.SchemeGroupVersion, kind)
	encoding := json.NewSerializerWithOptions(json.DefaultMetaFactory, own, own, json.SerializerOptions{})
	return versioning.NewDefaultingCodecForScheme(own, encoding, encoding, v1alpha1.SchemeGroupVersion,
		v1alpha1.SchemeGroupVersion)
}
