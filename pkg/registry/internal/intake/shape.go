package intake

import (
	"cmp"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/registry/internal/scheme"
)

// shape is what the API's types have at one place in a document. Nil is a place that none of them has.
type shape struct {
	quantity, duration bool
	// other is set if some type has anything else here.
	other  bool
	fields map[string]*shape
	// entries is the shape of a map's values, and items that of a list's.
	entries, items *shape
}

// anyKind lays all kinds over each other, because the decoder reads a body as whatever kind it claims to be.
var anyKind = func() *shape {
	var all *shape
	for _, kind := range scheme.Published.AllKnownTypes() {
		all = all.with(kind)
	}
	return all
}()

// with adds a type to a shape, which it makes if need be.
func (s *shape) with(t reflect.Type) *shape {
	if s == nil {
		s = &shape{fields: map[string]*shape{}}
	}
	switch {
	case t.Kind() == reflect.Pointer:
		return s.with(t.Elem())
	case t == reflect.TypeFor[resource.Quantity]():
		s.quantity = true
		return s
	case t == reflect.TypeFor[metav1.Duration]():
		s.duration = true
		return s
	case t.Kind() == reflect.Map:
		s.entries = s.entries.with(t.Elem())
	case t.Kind() == reflect.Slice:
		s.items = s.items.with(t.Elem())
	case t.Kind() == reflect.Struct:
		s.addFields(t)
	}
	s.other = true
	return s
}

func (s *shape) addFields(t reflect.Type) {
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous:
			s.with(f.Type)
		case name != "-" && f.IsExported():
			name = cmp.Or(name, f.Name)
			s.fields[name] = s.fields[name].with(f.Type)
		}
	}
}

// at returns the shape of the value that a level is at.
func (l *level) at() *shape {
	switch {
	case l.shape == nil:
		return nil
	case l.object:
		return cmp.Or(l.shape.fields[string(l.key)], l.shape.entries)
	default:
		return l.shape.items
	}
}
