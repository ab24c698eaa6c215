package guard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"berth.dev/berth/internal/server/cluster/core"
)

func aReview(resource, subresource, object string) string {
	return fmt.Sprintf(
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","operation":"CREATE",`+
			`"namespace":"ns","resource":{"version":"v1","resource":%q},"subResource":%q,"object":%s}}`, resource,
		subresource, object)
}

const aBinding = `{"metadata":{"name":"web"},"target":{"name":"n"}}`

// reviews has the field that each one's error names, or nothing for a good one.
var reviews = map[string]string{
	aReview("pods", "binding", aBinding): "",
	aReview("bindings", "", aBinding):    "",
	aReview("pods", "",
		`{"metadata":{"name":"web","uid":"1-a"},"spec":{"nodeName":"n","containers":[{"ports":[{"hostPort":80}]}]}}`): "",
	`{}`: "apiVersion",
	`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}`:        "request.uid",
	aReview("secrets", "", aBinding):                                       "request.resource",
	aReview("pods", "binding", `null`):                                     "request.object",
	aReview("pods", "binding", `[]`):                                       "request.object",
	aReview("pods", "binding", `{"metadata":{"name":"../x"}}`):             "request.object.metadata.name",
	aReview("pods", "", `{"metadata":{"name":"web"}}`):                     "request.object.metadata.uid",
	strings.Replace(aReview("bindings", "", aBinding), `"ns"`, `"a/b"`, 1): "request.namespace",
}

func parseText(text string) (*write, error) {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal([]byte(text), &review); err != nil {
		return nil, err
	}
	return parse(&review)
}

func TestAMalformedReviewNamesItsField(t *testing.T) {
	for text, want := range reviews {
		if _, err := parseText(text); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want an error about %q", text, err, want)
		}
	}
}

func FuzzReview(f *testing.F) {
	for text := range reviews {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w, err := parseText(text)
		if err != nil {
			return
		}
		if w.namespace == "" || w.right.Verb == "" || w.right.Namespace != w.namespace {
			t.Fatalf("accepted without a right to check: %+v", w)
		}
		if w.pod != nil && new(core.Policy).PodOf(w.pod).Describe().Pod.UID == "" {
			t.Fatal("accepted a pod without a uid")
		}
	})
}
