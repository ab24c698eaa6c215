package intake

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	content  content
	repeated bool
	// inEntry is true within an item of a map, which counts as one value.
	inEntry bool
}

// content is what a field holds, as far as that must be checked before it is decoded.
type content int

const (
	unchecked content = iota
	text
	quantity
	integer
	unixTime
)

// JSON has no other years than 0 to 9999.
var (
	earliest = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	latest   = time.Date(9999, 12, 31, 23, 59, 56, 0, time.UTC).Unix() // The nanoseconds can add 2 seconds.
)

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
	case t == reflect.TypeFor[[]byte]():
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice:
		f = fieldOf(name, t.Elem())
		f.repeated = t.Kind() == reflect.Slice
	case t.Kind() == reflect.String:
		f.content = text
	case t.Kind() == reflect.Int32 || t.Kind() == reflect.Int64:
		f.content = integer
	case t == reflect.TypeFor[resource.Quantity]():
		f.inner = message{1: {content: quantity, inEntry: true}}
	case t == reflect.TypeFor[metav1.Time]() || t == reflect.TypeFor[metav1.MicroTime]():
		f.inner = message{1: {content: unixTime}}
	case t.Kind() == reflect.Map:
		value := fieldOf("", t.Elem())
		value.inEntry = true
		f.inner, f.repeated = message{1: {content: text, inEntry: true}, 2: value}, true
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
	var counts [64]uint16 // Higher numbers are unknown, and share the last.
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 || wireType == protowire.StartGroupType {
			return field.Invalid(cmp.Or(at, pathOf(nil)), field.OmitValueType{}, "is not valid protobuf")
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		f, value, count := m[number], data[tagSize:size], &counts[min(int(number), len(counts)-1)]
		if data = data[size:]; wireType == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		// An encoder writes each empty field too, so those cost nothing.
		if *count++; *count > 1 || !f.inEntry && (f.inner != nil || wireType == protowire.BytesType && len(value) > 0) {
			*budget--
		}
		path := func() *field.Path {
			if f.name == "" {
				return cmp.Or(at, pathOf(nil))
			}
			return at.Child(f.name)
		}
		switch {
		case *count > maxItems:
			return field.Forbidden(path(), fmt.Sprintf("has more than %d items", maxItems))
		case *budget < 0:
			return field.Forbidden(pathOf(nil), fmt.Sprintf("has more than %d values in all", maxValues))
		case !f.takes(wireType) || *count > 1 && f.inner != nil && !f.repeated:
			return field.Invalid(path(), field.OmitValueType{}, "is not valid protobuf")
		case f.content == quantity && whyNoQuantity(string(value)) != "":
			return field.Invalid(path(), clip(string(value)), whyNoQuantity(string(value)))
		case f.content == text && !utf8.Valid(value):
			return field.Invalid(path(), field.OmitValueType{}, "is not UTF-8")
		case f.content == unixTime && !hasFourDigitYear(value):
			return field.Invalid(path(), field.OmitValueType{}, "must be in a year from 0 to 9999")
		case f.inner != nil:
			if err := f.inner.scan(value, path(), budget); err != nil {
				return err
			}
		}
	}
	return nil
}

// takes matters because the decoder reads an item of a map by its own types, whatever the tags say.
func (f messageField) takes(wireType protowire.Type) bool {
	switch {
	case f.content == integer || f.content == unixTime:
		return wireType == protowire.VarintType
	case f.content != unchecked || f.inner != nil:
		return wireType == protowire.BytesType
	}
	return true
}

func hasFourDigitYear(varint []byte) bool {
	seconds, _ := protowire.ConsumeVarint(varint)
	return earliest <= int64(seconds) && int64(seconds) <= latest
}
