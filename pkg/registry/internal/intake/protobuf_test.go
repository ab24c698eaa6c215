package intake

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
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

type wire []byte

func (w wire) Marshal() ([]byte, error) { return w, nil }

func inField(number protowire.Number, content []byte) wire {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func TestProtobufHasTheLimitsOfJSON(t *testing.T) {
	pod := &v1alpha1.Pod{Spec: v1alpha1.PodSpec{Requests: corev1.ResourceList{"cpu": resource.MustParse("123456789")}}}
	huge := func(kind string) []byte {
		return bytes.Replace(encoded(t, kind, pod), []byte("123456789"), []byte("1e9999999"), 1)
	}
	annotations := map[string]string{}
	for i := range 100 {
		annotations[fmt.Sprint(i)] = "v"
	}
	withMetadata := func(meta metav1.ObjectMeta) []byte { return encoded(t, "Pod", &v1alpha1.Pod{ObjectMeta: meta}) }
	largest := &v1alpha1.BindingSet{Bindings: slices.Repeat([]v1alpha1.BindingSetEntry{{
		ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "u", Annotations: annotations},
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
		"a quantity under the tag of a number": {
			bytes.Replace(huge("Pod"), []byte("cpu\x12"), []byte("cpu\x10"), 1), "spec.requests: Invalid value: is not valid",
		},
		"a list whose items alternate with another field": {
			encoded(t, "Pod", inField(1, bytes.Repeat([]byte("\x72\x00\x12\x00"), maxItems+1))), "has more than",
		},
		"metadata twice": {encoded(t, "Pod", append(inField(1, nil), inField(1, nil)...)), "metadata: Invalid"},
		"a time that JSON cannot have": {
			withMetadata(metav1.ObjectMeta{CreationTimestamp: metav1.Unix(1<<40, 0)}), "metadata.creationTimestamp: Invalid",
		},
		"the present": {withMetadata(metav1.ObjectMeta{CreationTimestamp: metav1.Now(), Generation: 3}), ""},
		"bytes as text": {
			withMetadata(metav1.ObjectMeta{Labels: map[string]string{"a": "\xff"}}),
			"metadata.labels: Invalid value: is not UTF-8",
		},
		"many values, as another kind": {encoded(t, "Claim", nested), "values in all"},
	} {
		problem := scanProtobuf(c.body, "Pod")
		if (problem == nil) != (c.want == "") || problem != nil && !strings.Contains(problem.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, problem, c.want)
		}
	}
}
