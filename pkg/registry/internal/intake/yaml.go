package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"
)

const (
	maxYAMLBytes = 3 << 20
	// yamlWeight is what a byte of YAML counts for in the budget, and so how far aliases may expand it.
	yamlWeight = 16
)

func isYAML(contentType string) bool { return strings.Contains(strings.ToLower(contentType), "yaml") }

// asJSON converts YAML as the decoder will, once it is known to be safe to.
func asJSON(body []byte, contentType string) ([]byte, error) {
	if !isYAML(contentType) {
		return body, nil
	}
	document, err := onlyDocument(body)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	// The decoder only counts aliases, and each may repeat a megabyte.
	if limit := min(yamlWeight*max(len(body), 1), maxYAMLBytes); (expansion{}).size(document) > limit {
		return nil, apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("the limit for this body with its YAML aliases expanded is %d bytes", limit))
	}
	converted, err := yaml.YAMLToJSON(body)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return converted, nil
}

// onlyDocument refuses what the decoder would drop: any document after the first, unless it is empty.
func onlyDocument(body []byte) (*yamltree.Node, error) {
	decoder, first := yamltree.NewDecoder(bytes.NewReader(body)), &yamltree.Node{}
	for number := 1; ; number++ {
		var document yamltree.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return first, nil
		case err != nil:
			return nil, err
		case number == 1:
			first = &document
		case document.Content[0].ShortTag() != "!!null":
			return nil, fmt.Errorf("the body has more than one YAML document, with another at line %d: "+
				"send each in a request of its own", document.Line)
		}
	}
}

// expansion holds the size of each node that has an anchor.
type expansion map[*yamltree.Node]int

// size stops counting once it is over every limit.
func (e expansion) size(node *yamltree.Node) int {
	const over = maxYAMLBytes + 1
	if node.Kind == yamltree.AliasNode {
		return e[node.Alias]
	}
	if node.Anchor != "" {
		e[node] = over // An alias inside its own anchor never ends.
	}
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		size = min(size+e.size(child), over)
	}
	if node.Anchor != "" {
		e[node] = size
	}
	return size
}
