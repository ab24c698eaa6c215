// Package intake looks at the body of a write before the generic server decodes it.
package intake

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Inspect returns a copy of the request to serve in its place, or the API error that refuses it.
// Unknown fields are errors in the copy, unless the caller chose otherwise: a misspelt constraint must not be dropped.
func Inspect(request *http.Request, kind schema.GroupKind, name string, maxBytes int64) (*http.Request, error) {
	body, refusal := LimitFor(request, maxBytes).Read(request)
	if refusal != nil {
		return nil, refusal
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	problem, err := check(body, request.Header.Get("Content-Type"), kind.Kind)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		return nil, apierrors.NewInvalid(kind, name, field.ErrorList{problem})
	}
	inspected, url := *request, *request.URL
	inspected.URL, inspected.Body = &url, io.NopCloser(bytes.NewReader(body))
	if query := url.Query(); query.Get("fieldValidation") == "" {
		query.Set("fieldValidation", metav1.FieldValidationStrict)
		url.RawQuery = query.Encode()
	}
	return &inspected, nil
}

func check(body []byte, contentType, kind string) (*field.Error, error) {
	if mediaType, _, _ := mime.ParseMediaType(contentType); mediaType == runtime.ContentTypeProtobuf {
		return scanProtobuf(body, kind), nil
	}
	document, err := asJSON(body, contentType)
	if err != nil {
		return nil, err
	}
	return anyKind.scan(document), nil
}

// Guard makes the decoders apply Inspect's checks. They see what the body does not
// show: the result of a JSON patch, which can move any text into a quantity.
func Guard(codecs runtime.NegotiatedSerializer) runtime.NegotiatedSerializer {
	mediaTypes := slices.Clone(codecs.SupportedMediaTypes())
	for i, info := range mediaTypes {
		mediaTypes[i].Serializer = guardedSerializer{info.Serializer, info.MediaType}
		mediaTypes[i].StrictSerializer = guardedSerializer{info.StrictSerializer, info.MediaType}
	}
	return guardedCodecs{codecs, mediaTypes}
}

type guardedCodecs struct {
	runtime.NegotiatedSerializer
	mediaTypes []runtime.SerializerInfo
}

func (c guardedCodecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

type guardedSerializer struct {
	runtime.Serializer
	mediaType string
}

func (s guardedSerializer) Decode(
	data []byte, kind *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	problem, err := check(data, s.mediaType, ptr.Deref(kind, schema.GroupVersionKind{}).Kind)
	if err != nil {
		return nil, nil, err
	}
	if problem != nil {
		return nil, nil, problem
	}
	return s.Serializer.Decode(data, kind, into)
}
