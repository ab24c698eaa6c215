package intake

import (
	"net/http"

	"berth.dev/berth/internal/server/bodies"
)

const (
	// budgetBytes holds four of the largest sets.
	budgetBytes = 64 << 20
	// smallBytes is enough for a binding.
	smallBytes = 16 << 10
)

// NewBudget returns the budget that the API's bodies share.
func NewBudget() bodies.Budget { return bodies.NewBudget(budgetBytes, smallBytes) }

// LimitFor returns the limit of a request to a route that takes maxBytes of JSON.
func LimitFor(request *http.Request, maxBytes int64) bodies.Limit {
	if isYAML(request.Header.Get("Content-Type")) {
		return bodies.Limit{Bytes: min(maxBytes, maxYAMLBytes), Weight: yamlWeight, Of: "a body in YAML"}
	}
	return bodies.Limit{Bytes: maxBytes}
}
