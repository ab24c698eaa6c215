package scheme

import (
	"bytes"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
)

// StorageCodec encodes objects for etcd, as the JSON of the given version.
func StorageCodec(version schema.GroupVersion) runtime.Codec {
	openings := knownOpenings{}
	for kind := range Scheme.KnownTypes(version) {
		openings[`{"kind":"`+kind+`","apiVersion":"`+version.String()+`",`] = version.WithKind(kind)
	}
	serializer := json.NewSerializerWithOptions(openings, Scheme, Scheme, json.SerializerOptions{})
	return Codecs.CodecForVersions(serializer, serializer, schema.GroupVersions{version}, runtime.InternalGroupVersioner)
}

// knownOpenings tells the kind of a value by how the encoder starts it.
// Parsing for it would be a third of the decoding.
type knownOpenings map[string]schema.GroupVersionKind

func (k knownOpenings) Interpret(data []byte) (*schema.GroupVersionKind, error) {
	if end := bytes.Index(data, []byte(`"metadata":`)); end > 0 {
		if kind, known := k[string(data[:end])]; known {
			return &kind, nil
		}
	}
	return json.DefaultMetaFactory.Interpret(data)
}
