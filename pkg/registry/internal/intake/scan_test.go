package intake

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"
)

// scanCases maps a document to the field that is refused, if any.
var scanCases = map[string]string{
	``:    "",
	`]}"`: "",
	`{"spec":{"requests":{"cpu":0.5,"memory":" 1Gi ","gpu":null,"disk":"1e18","tape":"2E"}}}`: "",
	`{"spec":{"requests":{"$patch":"replace"}}}`:                                              "",
	`{"spec":{"details":{"requests":"many","lifetime":"long"}}}`:                              "",
	`{"metadata":{"annotations":{"a":"{\"spec\":{\"requests\":{\"cpu\":\"x\"}}}\\"}}}`:        "",
	`{"spec":{"template":{"labels":{"capacity":"large"}}}}`:                                   "",
	`{"spec":{"requests":{"$patch":"1e-999999999"}}}`:                                         "spec.requests[$patch]",
	`{"spec":{"requests":{"cpu":1e-999999999}}}`:                                              "spec.requests[cpu]",
	`{"spec":{"requests":{"cpu":"1E+000999999999"}}}`:                                         "spec.requests[cpu]",
	`{"spec":{"requests":{"cpu":"` + strings.Repeat("9", 65) + `"}}}`:                         "spec.requests[cpu]",
	`{"spec":{"requests":{"cpu":"1e-999999999","cpu":"1"}}}`:                                  "spec.requests[cpu]",
	`{"sp\u0065c" : { "r\u0065quests" : { "a":1, "" : "lots" } } }`:                           "spec.requests[]",

	`{"spec":{"claims":[{},[]],"template":{"capacity":{"disk":true}}}}`: "spec.template.capacity[disk]",

	`{"status":{"allocated":{"cpu":"x"}}}`:              "status.allocated[cpu]",
	`{"spec":{"maxLifetime":"8h","leaseDuration":60}}`:  "spec.leaseDuration",
	`{"a":[0` + strings.Repeat(",0", maxItems-1) + `]}`: "",
	`{"a":[0` + strings.Repeat(",0", maxItems) + `]}`:   "a",
	`[0` + strings.Repeat(",0", maxItems) + `]`:         "body",
	strings.Repeat("[", maxDepth):                       "",
	strings.Repeat("[",
		maxDepth+1): strings.Repeat("[0]", maxDepth),
}

func TestScan(t *testing.T) {
	for document, want := range scanCases {
		got := ""
		if err := anyKind.scan([]byte(document)); err != nil {
			got = err.Field
		}
		if got != want {
			t.Errorf("%.100s: refused %q, want %q", document, got, want)
		}
	}
}

// rawQuantity fails the test if the decoder would hand the parser a costly quantity.
type rawQuantity struct{ costly bool }

func (q *rawQuantity) UnmarshalJSON(raw []byte) error {
	// The parser gives up at once on an escape, a list or an object.
	text := strings.Trim(string(raw), `"`)
	q.costly = !strings.ContainsAny(text, `\[{`) && (len(text) > maxQuantityBytes || longExponent.MatchString(text))
	return nil
}

// FuzzScan holds the scanner against the real decoder: what passes it hides no costly quantity.
func FuzzScan(f *testing.F) {
	for document := range scanCases {
		f.Add([]byte(document))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		if anyKind.scan(document) != nil || !json.Valid(document) {
			return
		}
		var pod struct {
			Spec struct {
				Requests map[corev1.ResourceName]rawQuantity `json:"requests"`
			} `json:"spec"`
		}
		_ = kjson.UnmarshalCaseSensitivePreserveInts(document, &pod)
		for name, quantity := range pod.Spec.Requests {
			if quantity.costly {
				t.Errorf("the scanner missed %q in %s", name, document)
			}
		}
	})
}
