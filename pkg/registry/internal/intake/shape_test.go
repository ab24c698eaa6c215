package intake

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestQuantitiesAndDurationsAreFoundByType(t *testing.T) {
	type Inlined struct {
		Patience *metav1.Duration `json:"patience,omitempty"`
	}
	type kind struct {
		Inlined `json:",inline"`
		Waits   map[string]metav1.Duration `json:"waits"`
		Parts   []struct {
			Sizes []resource.Quantity `json:"sizes"`
			Name  string              `json:"lifetime"`
		} `json:"parts"`
	}
	root := (*shape)(nil).with(reflect.TypeFor[kind]())
	for document, want := range map[string]string{
		`{"patience":"1m","waits":{"a":"2h","b":null,"$patch":"replace"},"parts":[{"sizes":[1,"2Gi"],"lifetime":"x"}]}`: "",

		`{"patience":"soon"}`:               "patience",
		`{"patience":0}`:                    "patience",
		`{"patience":{"seconds":1}}`:        "patience",
		`{"waits":{"Dirty":"1d"}}`:          "waits[Dirty]",
		`{"parts":[{},{"sizes":[1,"x"]}]}`:  "parts[1].sizes[1]",
		`{"parts":[{"sizes":[["1"]]}]}`:     "parts[0].sizes[0]",
		`{"unknown":{"patience":"always"}}`: "",
	} {
		got := ""
		if err := root.scan([]byte(document)); err != nil {
			got = err.Field
		}
		if got != want {
			t.Errorf("%s: refused %q, want %q", document, got, want)
		}
	}
}

func (s *shape) checked() bool {
	if s == nil {
		return false
	}
	for _, field := range s.fields {
		if field.checked() {
			return true
		}
	}
	return s.quantity || s.duration || s.entries.checked() || s.items.checked()
}

// The scanner does not know a body's kind. It would refuse one kind's value for what another has at the same path.
func TestNoTwoKindsDisagreeOnWhereQuantitiesAndDurationsAre(t *testing.T) {
	var walk func(path string, s *shape)
	walk = func(path string, s *shape) {
		if s == nil {
			return
		}
		if s.quantity && s.duration || s.other && (s.quantity || s.duration) ||
			s.entries != nil && len(s.fields) > 0 && s.checked() {
			t.Errorf("the kinds disagree on %s", path)
		}
		for name, field := range s.fields {
			walk(path+"."+name, field)
		}
		walk(path+"[key]", s.entries)
		walk(path+"[i]", s.items)
	}
	walk("", anyKind)
	if !anyKind.checked() {
		t.Error("no kind has a quantity or a duration")
	}
}
