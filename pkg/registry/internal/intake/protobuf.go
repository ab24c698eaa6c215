package intake

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/registry/internal/scheme"
)

// message is what a type has under each of its protobuf field numbers.
type message map[protowire.Number]messageField

type messageField struct {
	name string
	// inner is nil for a field that is no message.
	inner    message
	quantity bool
}

// messages has the kinds by name.
var messages = func() map[string]message {
	all := map[string]message{}
	for name, kind := range scheme.Published.AllKnownTypes() {
		all[name.Kind] = fieldOf("", kind).inner
	}
	return all
}()

func fieldOf(name string, t reflect.Type) messageField {
	f := messageField{name: name}
	switch {
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice:
		return fieldOf(name, t.Elem())
	case t == reflect.TypeFor[resource.Quantity]():
		f.inner = message{1: {quantity: true}}
	case t.Kind() == reflect.Map:
		f.inner = message{2: fieldOf("", t.Elem())}
	case t.Kind() == reflect.Struct:
		f.inner = message{}
		for member := range t.Fields() {
			if parts := strings.Split(member.Tag.Get("protobuf"), ","); len(parts) > 1 {
				number, _ := strconv.ParseInt(parts[1], 10, 32) // The generator wrote it.
				name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
				f.inner[protowire.Number(number)] = fieldOf(name, member.Type)
			}
		}
	}
	return f
}

// protobufMagic starts a body in protobuf.
const protobufMagic = "k8s\x00"

// scanProtobuf is scan for a body in protobuf. The decoder reads it as the kind that it names, or else as the expected
// one.
func scanProtobuf(body []byte, expected string) *field.Error {
	var envelope runtime.Unknown
	if rest, ok := bytes.CutPrefix(body, []byte(protobufMagic)); !ok || envelope.Unmarshal(rest) != nil {
		return nil //nolint:nilerr // The decoder says the same.
	}
	budget := maxValues
	return messages[cmp.Or(envelope.Kind, expected)].scan(envelope.Raw, nil, &budget)
}

// scan refuses bad syntax too, since the decoder may read on where this cannot.
func (m message) scan(data []byte, at *field.Path, budget *int) *field.Error {
	var last protowire.Number
	for repeats := 0; len(data) > 0; {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 || wireType == protowire.StartGroupType {
			return field.Invalid(cmp.Or(at, pathOf(nil)), field.OmitValueType{}, "is not valid protobuf")
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		value, _ := protowire.ConsumeBytes(data[tagSize:size])
		if repeats++; number != last {
			last, repeats = number, 1
		}
		f, path := m[number], at
		if data = data[size:]; f.name != "" && (f.inner != nil || repeats > maxItems) {
			path = at.Child(f.name)
		}
		// An encoder writes each empty field too. Unless it repeats or is a message, it costs nothing.
		if f.inner != nil || repeats > 1 || len(value) > 0 {
			*budget--
		}
		switch {
		case repeats > maxItems:
			return field.Forbidden(cmp.Or(path, pathOf(nil)), fmt.Sprintf("has more than %d items", maxItems))
		case *budget < 0:
			return field.Forbidden(pathOf(nil), fmt.Sprintf("has more than %d values in all", maxValues))
		case f.quantity && whyNoQuantity(string(value)) != "":
			return field.Invalid(path, clip(string(value)), whyNoQuantity(string(value)))
		case f.inner != nil:
			if err := f.inner.scan(value, path, budget); err != nil {
				return err
			}
		}
	}
	return nil
}
