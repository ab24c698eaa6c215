package intake

import (
	"bytes"
	"encoding/json"
	"fmt"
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

// asJSON returns nothing for YAML that does not parse, which the decoder will report.
func asJSON(body []byte, contentType string) ([]byte, error) {
	if !isYAML(contentType) || json.Valid(body) {
		return body, nil
	}
	if err := checkAliases(body); err != nil {
		return nil, err
	}
	converted, _ := yaml.YAMLToJSON(body)
	return converted, nil
}

// checkAliases weighs what aliases stand for. The decoder only counts them, and each may repeat a megabyte.
func checkAliases(body []byte) error {
	if !bytes.ContainsRune(body, '&') || !bytes.ContainsRune(body, '*') {
		return nil
	}
	var tree yamltree.Node
	if err := yamltree.Unmarshal(body, &tree); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	limit := min(yamlWeight*len(body), maxYAMLBytes)
	if (expansion{}).size(&tree) > limit {
		return apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("the limit for this body with its YAML aliases expanded is %d bytes", limit))
	}
	return nil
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
