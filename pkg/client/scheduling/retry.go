package scheduling

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// ErrOutcomeUnknown is in the chain of an error if the call gave up without an answer, or with
// one that says nothing about an earlier attempt. The request may have been committed, may yet be,
// or may never be.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

const (
	maxAttempts    = 10
	attemptTimeout = 25 * time.Second
	callTimeout    = time.Minute
	firstPause     = 100 * time.Millisecond
	maxPause       = 4 * time.Second
)

// retry repeats a request, which must be safe to repeat, until it gets an answer.
func retry(ctx context.Context, request func(context.Context) error) error {
	_, err := retryNoting(ctx, request)
	return err
}

// retryNoting is retry that also reports whether a sending before the last may have been committed.
func retryNoting(ctx context.Context, request func(context.Context) error) (repeated bool, err error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var sent atomic.Int64
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Add(1) }})
	for attempt := 0; ; attempt++ {
		err := within(ctx, attemptTimeout, request)
		// A transport or a wrapped client may have sent it again unseen.
		repeated = sent.Swap(0) > 1 || repeated
		if err == nil || decided(err) {
			return repeated, err
		}
		// Being turned away at the door, as with 429, says nothing about an earlier sending.
		unknown := repeated || !turnedAway(err)
		switch {
		case !transient(err):
		case attempt+1 == maxAttempts:
			err = fmt.Errorf("after %d attempts: %w", maxAttempts, err)
		case !sleep(ctx, pause(attempt, err)):
			err = fmt.Errorf("%w; the last attempt: %w", context.Cause(ctx), err)
		default:
			repeated = unknown
			continue
		}
		if unknown {
			err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
		return repeated, err
	}
}

// sendingOnce turns off client-go's own retries, which would hide whether an answer before a 429 was a 503.
type sendingOnce struct{ rest.Interface }

func (s sendingOnce) Get() *rest.Request    { return s.Interface.Get().MaxRetries(0) }
func (s sendingOnce) Post() *rest.Request   { return s.Interface.Post().MaxRetries(0) }
func (s sendingOnce) Delete() *rest.Request { return s.Interface.Delete().MaxRetries(0) }

func within(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return request(ctx)
}

// decided reports whether the error is berth's answer about the objects themselves. A proxy's
// 404, or that of a cluster which does not serve berth at the moment, names no object.
func decided(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	status := answer.ErrStatus
	return status.Code == http.StatusConflict ||
		status.Code == http.StatusNotFound && status.Details != nil && status.Details.Name != ""
}

// turnedAway reports whether the request was rejected unprocessed, or never sent.
func turnedAway(err error) bool {
	code := statusCode(err)
	return code/100 == 4 || code == http.StatusInsufficientStorage || is[*tls.CertificateVerificationError](err)
}

func transient(err error) bool {
	switch statusCode(err) {
	case 0:
		return connectionFailed(err)
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	default:
		return apierrors.IsServerTimeout(err)
	}
}

// connectionFailed covers a reply that never began, and one that broke off.
func connectionFailed(err error) bool {
	if is[*tls.CertificateVerificationError](err) {
		return false
	}
	//nolint:staticcheck // GoAwayError is deprecated, but client-go's transport still returns it.
	return is[*url.Error](err) || is[net.Error](err) || is[http2.StreamError](err) || is[http2.GoAwayError](err) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// statusCode is zero if the error did not come from a server.
func statusCode(err error) int32 {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Code
	}
	return 0
}

// pause is jittered so that clients that failed together do not return together.
func pause(attempt int, err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	backoff := min(firstPause<<min(attempt, maxAttempts), maxPause)
	return wait.Jitter(max(backoff, time.Duration(seconds)*time.Second), 0.25)
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}
