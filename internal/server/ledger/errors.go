package ledger

import "errors"

// ErrOverloaded means that the queue is full. Nothing was stored.
var ErrOverloaded = errors.New("too many requests are waiting to be committed")

var (
	errStopped = errors.New("the server is shutting down")
	// errUnreadable leaves the object's name to the log and to /readyz/ledger, since it may be another tenant's.
	errUnreadable = errors.New("commits are stopped by an unreadable object in etcd")
)

// UnavailableError means that there is no answer: the request may have been committed, may yet be, or may never be.
type UnavailableError struct{ Err error }

func (e *UnavailableError) Error() string {
	return "the outcome is unknown, and a retry is safe: " + e.Err.Error()
}

// Unwrap returns the failure behind it.
func (e *UnavailableError) Unwrap() error { return e.Err }

// TooLargeError means that the request alone is more than one transaction takes. Nothing was stored.
type TooLargeError struct {
	// Flag is the flag of etcd that sets the limit. It is empty if the limit is that on the work of a decision.
	Flag string
}

func (e *TooLargeError) Error() string {
	if e.Flag == "" {
		return "bindings: the pods have too many ports, tolerations, selectors and claims for one decision: send fewer"
	}
	return "the request is too large for one etcd transaction: make it smaller, or raise etcd's " + e.Flag
}
