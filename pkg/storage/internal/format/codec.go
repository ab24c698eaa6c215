package format

import (
	"bytes"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A value starts with "berth:ENCODING:". Format 1 has no such tag and cannot decode a value that has one,
// so a replica of that format cannot rewrite an object and drop the fields that it does not know.
const (
	tagStart = "berth:"
	jsonTag  = tagStart + "json:"
)

// Codec tags what a JSON codec writes. It also reads the bare JSON of format 1.
func Codec(json runtime.Codec) runtime.Codec { return tagged{json} }

type tagged struct{ json runtime.Codec }

func (t tagged) Identifier() runtime.Identifier { return jsonTag + t.json.Identifier() }

func (t tagged) Encode(obj runtime.Object, w io.Writer) error {
	if _, err := io.WriteString(w, jsonTag); err != nil {
		return err
	}
	return t.json.Encode(obj, w)
}

func (t tagged) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	// White space before a value means nothing, with a tag as without one.
	data = bytes.TrimPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte(jsonTag))
	if rest, other := bytes.CutPrefix(data, []byte(tagStart)); other {
		encoding, _, _ := bytes.Cut(rest, []byte(":"))
		return nil, nil, fmt.Errorf("the value has the encoding %.16q, which this release does not read", encoding)
	}
	return t.json.Decode(data, defaults, into)
}
