package intake

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/fit"
)

const (
	maxDepth = 32
	// maxItems bounds every list and map, before validation applies each field's own limit.
	maxItems = fit.MaxItems
	// maxValues bounds what a body decodes to: the two bytes of an empty object can become hundreds.
	maxValues        = 128 << 10
	maxQuantityBytes = 64
)

// Parsing a quantity takes time and memory in proportion to the value of its exponent.
var longExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{2}`)

// level is a list or an object that the scanner is inside.
type level struct {
	object bool
	// key names the member being read, without quotes or escapes. It is nil while a key is expected.
	key   []byte
	index int
}

// scan finds, in one cheap pass over JSON, what would cost the decoder too much or
// make it fail without naming the field. Bad syntax is left to the decoder.
func scan(document []byte) *field.Error {
	levels := make([]level, 0, maxDepth)
	values := 0
	for at := 0; at < len(document) && values <= maxValues; at++ {
		top := len(levels) - 1
		switch c := document[at]; {
		case c == '{' || c == '[':
			if len(levels) == maxDepth {
				return field.Forbidden(pathOf(levels), fmt.Sprintf("is nested more than %d deep", maxDepth))
			}
			levels = append(levels, level{object: c == '{'})
			values++
		case top < 0 || c <= ' ' || c == ':':
		case c == '}' || c == ']':
			levels = levels[:top]
		case c == ',':
			levels[top].key = nil
			if levels[top].index++; levels[top].index == maxItems {
				return field.Forbidden(pathOf(levels[:top]), fmt.Sprintf("has more than %d items", maxItems))
			}
		default:
			token := nextToken(document[at:])
			at += len(token) - 1
			if levels[top].object && levels[top].key == nil {
				levels[top].key = unquote(token)
				continue
			}
			if err := checkValue(levels, token); err != nil {
				return err
			}
			values++
		}
	}
	if values > maxValues {
		return field.Forbidden(pathOf(nil), fmt.Sprintf("has more than %d values in all", maxValues))
	}
	return nil
}

// nextToken returns the string, number or literal that starts rest. It is never empty.
func nextToken(rest []byte) []byte {
	if rest[0] != '"' {
		if end := bytes.IndexAny(rest, ",]} \t\r\n"); end > 0 {
			return rest[:end]
		}
		return rest
	}
	for at := 1; at < len(rest); at++ {
		switch rest[at] {
		case '\\':
			at++
		case '"':
			return rest[:at+1]
		}
	}
	return rest
}

func unquote(token []byte) []byte {
	if len(token) < 2 || token[0] != '"' {
		return token
	}
	if bytes.IndexByte(token, '\\') < 0 {
		return token[1 : len(token)-1]
	}
	var text string
	if json.Unmarshal(token, &text) != nil {
		return token
	}
	return []byte(text)
}

// checkValue knows a field by its name alone, at any depth: the decoder reads a body as whatever kind it claims to be.
func checkValue(levels []level, token []byte) *field.Error {
	if len(levels) < 2 || string(token) == "null" {
		return nil
	}
	parent, self := levels[len(levels)-2], levels[len(levels)-1]
	switch string(parent.key) {
	case "allocatable", "allocated", "capacity", "requests":
		return checkQuantity(levels, string(unquote(token)))
	case "spec":
		if name := string(self.key); name == "leaseDuration" || name == "lifetime" || name == "maxLifetime" {
			return checkDuration(levels, string(unquote(token)))
		}
	}
	return nil
}

func checkQuantity(levels []level, text string) *field.Error {
	key := string(levels[len(levels)-1].key)
	if key == "$patch" && (text == "replace" || text == "delete") {
		return nil
	}
	invalid := func(why string) *field.Error {
		return field.Invalid(pathOf(levels[:len(levels)-1]).Key(key), clip(text), why)
	}
	if len(text) > maxQuantityBytes || longExponent.MatchString(text) {
		return invalid("is out of range for a quantity")
	}
	if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
		return invalid("must be a quantity, such as 500m, 2 or 16Gi")
	}
	return nil
}

func checkDuration(levels []level, text string) *field.Error {
	if _, err := time.ParseDuration(text); err != nil {
		return field.Invalid(pathOf(levels), clip(text), "must be a duration, such as 90s, 10m or 4h")
	}
	return nil
}

func clip(text string) string {
	if len(text) <= maxQuantityBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxQuantityBytes], "") + "..."
}

func pathOf(levels []level) *field.Path {
	var path *field.Path
	for _, l := range levels {
		if l.object {
			path = path.Child(clip(string(l.key)))
		} else {
			path = path.Index(l.index)
		}
	}
	if path == nil {
		return field.NewPath("body")
	}
	return path
}
