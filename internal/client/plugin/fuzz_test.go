package plugin

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// FuzzSelector wants a claim's selector to pick the members that kubectl's -l would.
func FuzzSelector(f *testing.F) {
	for _, text := range []string{
		"", "os=linux", "os!=linux,gen", "os in (linux,),!gen", "os notin ()", "os=", "gen>1", "os==",
	} {
		f.Add(text, "os", "linux")
	}
	f.Fuzz(func(t *testing.T, text, key, value string) {
		parsed, err := parseSelector(text)
		if err != nil {
			return
		}
		got, err := metav1.LabelSelectorAsSelector(&parsed)
		if err != nil {
			t.Fatalf("%q gives a selector that the server refuses: %v", text, err)
		}
		want, err := labels.Parse(text)
		if member := (labels.Set{key: value}); err != nil || got.Matches(member) != want.Matches(member) {
			t.Fatalf("%q became %q, which differs on %v (%v)", text, got, member, err)
		}
	})
}
