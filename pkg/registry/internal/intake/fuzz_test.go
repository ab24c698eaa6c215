package intake

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

// depthOf measures a document with the standard library's tokenizer.
func depthOf(document []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
}

// FuzzNesting wants a document refused exactly if it is too deep.
func FuzzNesting(f *testing.F) {
	for _, document := range []string{`1`, `[[],{}]`, `{"[":"\\","a":["\"[[",{"]}":[1e9,true]}]}`, `[[[0]]]`} {
		f.Add(document, uint8(maxDepth-2))
	}
	f.Fuzz(func(t *testing.T, inner string, wraps uint8) {
		document := []byte(strings.Repeat("[", int(wraps)) + inner + strings.Repeat("]", int(wraps)))
		problem := (*shape)(nil).scan(document)
		if !json.Valid(document) || len(document) > maxItems {
			return
		}
		if depth := depthOf(document); (problem != nil) != (depth > maxDepth) {
			t.Fatalf("%s is %d deep, and the scanner says: %v", document, depth, problem)
		}
	})
}

// FuzzAliases holds the weighing of aliases against what the decoder makes of them.
func FuzzAliases(f *testing.F) {
	long, copies := strings.Repeat("x", 600), strings.Repeat("*a,", 200)
	for _, body := range []string{
		"a: &a x\nb: *a", "&a [*a]", "a: &a {b: c}\nd: {<<: *a}", "a: '&*'", "a: *b &c",
		"a: &a " + long + "\nb: [" + copies + "]", "a: &a !!binary " + long + "\nb: [" + copies + "]",
		"a: &a [" + long + "]\nb: &b [*a,*a,*a]\nc: [*b,*b]\n---\n&a d",
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		// JSON spells a byte with at most six.
		const escapes = 6
		if document, err := asJSON(body, "application/yaml"); err == nil &&
			len(document) > escapes*yamlWeight*max(1, len(body)) {
			t.Fatalf("%d bytes became %d: %q", len(body), len(document), body)
		}
	})
}
