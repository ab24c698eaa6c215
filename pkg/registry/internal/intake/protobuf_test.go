package intake

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func encoded(t *testing.T, kind string, object interface{ Marshal() ([]byte, error) }) []byte {
	raw, err := object.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	envelope, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{Kind: kind}, Raw: raw}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return append([]byte(protobufMagic), envelope...)
}

func TestProtobufHasTheLimitsOfJSON(t *testing.T) {
	pod := &v1alpha1.Pod{Spec: v1alpha1.PodSpec{Requests: corev1.ResourceList{"cpu": resource.MustParse("123456789")}}}
	huge := func(kind string) []byte {
		return bytes.Replace(encoded(t, kind, pod), []byte("123456789"), []byte("1e9999999"), 1)
	}
	largest := &v1alpha1.BindingSet{Bindings: slices.Repeat([]v1alpha1.BindingSetEntry{{
		ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "u", Annotations: map[string]string{"a": "b", "c": "d"}},
		Target:     corev1.ObjectReference{Name: "h"},
	}}, 1024)}
	nested := &v1alpha1.Claim{Spec: v1alpha1.ClaimSpec{Selectors: slices.Repeat(
		[]metav1.LabelSelector{{MatchExpressions: make([]metav1.LabelSelectorRequirement, 1000)}}, 200)}}
	for name, c := range map[string]struct {
		body []byte
		want string
	}{
		"a pod":                    {encoded(t, "Pod", pod), ""},
		"the largest set":          {encoded(t, "BindingSet", largest), ""},
		"a huge exponent":          {huge("Pod"), `spec.requests: Invalid value: "1e9999999"`},
		"one in a body of no kind": {huge(""), "out of range"},
		"a long list": {
			encoded(t, "Pod", &v1alpha1.Pod{Spec: v1alpha1.PodSpec{Claims: make([]string, maxItems+1)}}),
			"spec.claims: Forbidden: has more than",
		},
		"many values, as another kind": {encoded(t, "Claim", nested), "values in all"},
	} {
		problem := scanProtobuf(c.body, "Pod")
		if (problem == nil) != (c.want == "") || problem != nil && !strings.Contains(problem.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, problem, c.want)
		}
	}
}
