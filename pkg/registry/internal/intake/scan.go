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

	"berth.dev/berth/internal/rules/fit"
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
	shape  *shape
	// key names the member being read, without quotes or escapes. It is nil while a key is expected.
	key   []byte
	index int
}

// scan finds, in one cheap pass over JSON, what would cost the decoder too much or
// make it fail without naming the field. Bad syntax is left to the decoder.
func (s *shape) scan(document []byte) *field.Error {
	levels := make([]level, 0, maxDepth)
	values := 0
	for at := 0; at < len(document) && values <= maxValues; at++ {
		top := len(levels) - 1
		switch c := document[at]; {
		case c == '{' || c == '[':
			if len(levels) == maxDepth {
				return field.Forbidden(pathOf(levels), fmt.Sprintf("is nested more than %d deep", maxDepth))
			}
			inner := s
			if top >= 0 {
				if err := checkValue(levels, document[at:at+1]); err != nil {
					return err
				}
				inner = levels[top].at()
			}
			levels = append(levels, level{object: c == '{', shape: inner})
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

// checkValue parses a token that the decoder would read as a quantity or a duration.
func checkValue(levels []level, token []byte) *field.Error {
	self := &levels[len(levels)-1]
	expected := self.at()
	if expected == nil || !expected.quantity && !expected.duration || string(token) == "null" {
		return nil
	}
	text := string(unquote(token))
	var why string
	switch {
	case string(self.key) == "$patch" && (text == "replace" || text == "delete"):
	case expected.quantity:
		why = whyNoQuantity(text)
	default:
		if _, err := time.ParseDuration(text); err != nil || token[0] != '"' {
			why = "must be a duration, such as 90s, 10m or 4h"
		}
	}
	if why == "" {
		return nil
	}
	return field.Invalid(pathOf(levels), clip(text), why)
}

func whyNoQuantity(text string) string {
	if len(text) > maxQuantityBytes || longExponent.MatchString(text) {
		return "is out of range for a quantity"
	}
	if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
		return "must be a quantity, such as 500m, 2 or 16Gi"
	}
	return ""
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
		switch {
		case !l.object:
			path = path.Index(l.index)
		case l.shape != nil && l.shape.entries != nil:
			path = path.Key(clip(string(l.key)))
		default:
			path = path.Child(clip(string(l.key)))
		}
	}
	if path == nil {
		return field.NewPath("body")
	}
	return path
}
