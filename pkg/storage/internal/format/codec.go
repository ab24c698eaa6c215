package format

import (
	"bytes"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// jsonTag starts each value of format 2.
const jsonTag = "berth:json:"

// Codec has a codec that reads JSON read the values of format 2 too.
func Codec(codec runtime.Codec) runtime.Codec { return untagging{codec} }

type untagging struct{ runtime.Codec }

func (u untagging) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	return u.Codec.Decode(bytes.TrimPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte(jsonTag)), defaults, into)
}
