// Package bodies bounds the size of each request's body, and of all that are being served together.
package bodies

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Limit bounds one body.
type Limit struct {
	Bytes int64
	// Weight is what each byte counts for in a budget. The default is 1.
	Weight int64
	// Of names the body in a refusal. The default is "the body".
	Of string
}

// Read returns a request's whole body.
func (l Limit) Read(request *http.Request) ([]byte, *apierrors.StatusError) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, request.Body, l.Bytes))
	if _, exceeded := errors.AsType[*http.MaxBytesError](err); exceeded {
		return nil, l.Exceeded()
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return body, nil
}

// Exceeded refuses a body that is over the limit.
func (l Limit) Exceeded() *apierrors.StatusError {
	return apierrors.NewRequestEntityTooLargeError(
		fmt.Sprintf("the limit for %s is %d bytes", cmp.Or(l.Of, "the body"), l.Bytes))
}

func unreadable(err error) *apierrors.StatusError {
	return apierrors.NewBadRequest("reading the body: " + err.Error())
}

// Budget bounds the bytes of the bodies being served. A bound on requests alone would admit gigabytes.
type Budget struct {
	bytes *semaphore.Weighted
	small int64
}

// NewBudget returns a budget of total bytes. A body of up to small bytes needs none of it, so that large ones
// cannot shut it out.
func NewBudget(total, small int64) Budget { return Budget{semaphore.NewWeighted(total), small} }

// Reserve takes a request's share until release is called. A body of unknown length that turns out not to be small
// counts as the largest allowed.
func (b Budget) Reserve(request *http.Request, limit Limit) (release func(), refusal *apierrors.StatusError) {
	size := request.ContentLength
	if size < 0 {
		var err error
		if size, err = b.peek(request); err != nil {
			return nil, unreadable(err)
		}
		if size > b.small {
			size = max(size, limit.Bytes)
		}
	}
	share := size * max(limit.Weight, 1)
	switch {
	case size > limit.Bytes:
		return nil, limit.Exceeded()
	case size <= b.small:
		return func() {}, nil
	case !b.bytes.TryAcquire(share):
		return nil, apierrors.NewTooManyRequests("too many large requests are being served", 1)
	}
	return func() { b.bytes.Release(share) }, nil
}

// peek reads enough to tell whether a body is small, and puts that back.
func (b Budget) peek(request *http.Request) (int64, error) {
	var start bytes.Buffer
	size, err := start.ReadFrom(io.LimitReader(request.Body, b.small+1))
	request.Body = io.NopCloser(io.MultiReader(&start, request.Body))
	return size, err
}
