// Package labelindex finds the things that a label selector selects, without a look at each. Things go by small
// numbers, so that a set of them is a bitmap, and any requirement costs about as much as any other.
package labelindex

import (
	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Sets has a set of things for each key, and none that is empty.
type Sets[K comparable] map[K]*roaring.Bitmap

// Set adds a thing to a key's set, or takes it out.
func (s Sets[K]) Set(key K, thing uint32, present bool) {
	set := s[key]
	if set == nil {
		set = roaring.New()
		s[key] = set
	}
	if present {
		set.Add(thing)
	} else if set.Remove(thing); set.IsEmpty() {
		delete(s, key)
	}
}

// Union has the things under any of the keys. It must not be changed.
func (s Sets[K]) Union(keys ...K) *roaring.Bitmap {
	var sets []*roaring.Bitmap
	for _, key := range keys {
		if set := s[key]; set != nil {
			sets = append(sets, set)
		}
	}
	if len(sets) == 1 {
		return sets[0]
	}
	union := roaring.New()
	for _, set := range sets {
		union.Or(set)
	}
	return union
}

// Label is a key with one value, or with any.
type Label struct {
	Key, Value string
	AnyValue   bool
}

// Of lists the labels that a thing has.
func Of(set map[string]string) []Label {
	all := make([]Label, 0, 2*len(set))
	for key, value := range set {
		all = append(all, Label{Key: key, Value: value}, Label{Key: key, AnyValue: true})
	}
	return all
}

// Named lists the labels that a requirement names. A thing must have one of them if wanted is true, and otherwise none.
// It takes the operators of a LabelSelector.
func Named(r *labels.Requirement) (named []Label, wanted bool) {
	operator := r.Operator()
	if operator == selection.Exists || operator == selection.DoesNotExist {
		return []Label{{Key: r.Key(), AnyValue: true}}, operator == selection.Exists
	}
	for _, value := range r.ValuesUnsorted() {
		named = append(named, Label{Key: r.Key(), Value: value})
	}
	return named, operator != selection.NotIn && operator != selection.NotEquals
}

// Index has things by their labels.
type Index struct{ byLabel Sets[Label] }

// New returns an empty index.
func New() Index { return Index{Sets[Label]{}} }

// Set adds a thing, or takes it out.
func (x Index) Set(thing uint32, set map[string]string, present bool) {
	for _, label := range Of(set) {
		x.byLabel.Set(label, thing, present)
	}
}

// Count is how many things have a label.
func (x Index) Count(label Label) int { return int(x.byLabel.Union(label).GetCardinality()) }

// Select returns those of some things that a selector selects. The result may be among itself, and must not be changed.
func (x Index) Select(selector labels.Selector, among *roaring.Bitmap) *roaring.Bitmap {
	requirements, selects := selector.Requirements()
	if !selects {
		return roaring.New()
	}
	for i := 0; i < len(requirements) && !among.IsEmpty(); i++ {
		named, wanted := Named(&requirements[i])
		switch having := x.byLabel.Union(named...); {
		case wanted:
			among = roaring.And(among, having)
		case !having.IsEmpty():
			among = roaring.AndNot(among, having)
		}
	}
	return among
}
