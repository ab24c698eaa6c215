package intake

import (
	"bytes"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// budgetBytes holds four of the largest sets.
	budgetBytes = 64 << 20
	// smallBytes is the most that a body may have outside the budget, so that large ones cannot shut out bindings.
	smallBytes = 16 << 10
)

// Budget bounds the bytes of the bodies being served. A bound on requests alone would admit gigabytes.
type Budget struct{ bytes *semaphore.Weighted }

// NewBudget returns an unused budget.
func NewBudget() Budget { return Budget{semaphore.NewWeighted(budgetBytes)} }

// Reserve takes a request's share until release is called, or returns the API error that refuses it.
func (b Budget) Reserve(request *http.Request, maxBytes int64) (release func(), err error) {
	size, weight := request.ContentLength, int64(1)
	if isYAML(request.Header.Get("Content-Type")) {
		maxBytes, weight = min(maxBytes, maxYAMLBytes), yamlWeight
	}
	if size > maxBytes {
		return nil, tooLarge(request, maxBytes)
	}
	if size < 0 {
		if size, err = peek(request); err != nil {
			return nil, apierrors.NewBadRequest("reading the body: " + err.Error())
		}
		if size > smallBytes {
			size = maxBytes
		}
	}
	if size <= smallBytes {
		return func() {}, nil
	}
	if !b.bytes.TryAcquire(size * weight) {
		return nil, apierrors.NewTooManyRequests("too many large requests are being served", 1)
	}
	return func() { b.bytes.Release(size * weight) }, nil
}

// peek reads enough to tell whether a body of unknown length is small, and puts that back.
func peek(request *http.Request) (int64, error) {
	var start bytes.Buffer
	size, err := start.ReadFrom(io.LimitReader(request.Body, smallBytes+1))
	request.Body = io.NopCloser(io.MultiReader(&start, request.Body))
	return size, err
}
