package extender

import (
	"fmt"
	"net/http"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// budgetBytes holds two of the largest calls.
	budgetBytes = 2 * maxFilterBytes
	// smallBytes is the most that a body may have outside the budget: a pod and the names of a few thousand nodes.
	smallBytes = 256 << 10
)

// budget bounds the bytes of the bodies being served. A bound on requests alone would admit gigabytes.
type budget struct{ bytes *semaphore.Weighted }

func newBudget() budget { return budget{semaphore.NewWeighted(budgetBytes)} }

// reserve takes a call's share until release is called. A body of unknown length counts as the largest allowed.
func (b budget) reserve(r *http.Request, limit int64) (release func(), refusal *apierrors.StatusError) {
	size := r.ContentLength
	if size < 0 {
		size = limit
	}
	switch {
	case size > limit:
		return nil, tooLarge(limit)
	case size <= smallBytes:
		return func() {}, nil
	case !b.bytes.TryAcquire(size):
		return nil, apierrors.NewTooManyRequests("too many large calls to the extender are being served", 1)
	}
	return func() { b.bytes.Release(size) }, nil
}

func tooLarge(limit int64) *apierrors.StatusError {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d bytes", limit))
}
