package scheduling

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// DeadlineError is the loss of a claim that keeps its member a little longer, so that its holder can stop. It wraps
// ErrClaimLost.
type DeadlineError struct {
	// Ends is the earliest that the member can pass to another holder, by the holder's clock.
	Ends time.Time

	err error
}

// Error says why the claim is ending.
func (e *DeadlineError) Error() string { return e.Unwrap().Error() }

// Unwrap returns an error that is ErrClaimLost.
func (e *DeadlineError) Unwrap() error { return cmp.Or(e.err, ErrClaimLost) }

type endKey struct{}

// ExpiresAt takes the context that Hold gave to its work. It returns when the first of the claims' lifetimes ends, as
// it stood when the work began, or false if none has one.
func ExpiresAt(ctx context.Context) (time.Time, bool) {
	end, limited := ctx.Value(endKey{}).(time.Time)
	return end, limited && !end.IsZero()
}

func withFirstEnd(ctx context.Context, renewals []renewal) context.Context {
	var first time.Time
	for _, r := range renewals {
		if first.IsZero() || !r.ends.IsZero() && r.ends.Before(first) {
			first = r.ends
		}
	}
	return context.WithValue(ctx, endKey{}, first)
}

// deadline tells a holder to stop in time.
type deadline struct {
	timer *time.Timer
	ends  atomic.Pointer[time.Time]
	began time.Time
	// lead is how long before the end the holder is told. It grows with the lifetime, up to the grace period, and
	// is never too short for LastMoment.
	grace, lead time.Duration
}

func newDeadline(claim *v1alpha1.Claim, first renewal, onLoss func(error)) *deadline {
	d := &deadline{began: first.sent, grace: time.Duration(claim.Spec.TerminationGracePeriodSeconds) * time.Second}
	d.timer = time.AfterFunc(never, func() {
		onLoss(&DeadlineError{Ends: *d.ends.Load(), err: lost(claim, "it expires at the end of its lifetime")})
	})
	d.follow(first)
	return d
}

func (d *deadline) follow(r renewal) {
	ends := cmp.Or(r.ends, r.sent.Add(never))
	d.ends.Store(&ends)
	d.lead = max(d.lead, min(max(d.grace, killTime), ends.Sub(d.began)/2))
	d.timer.Reset(time.Until(ends) - d.lead)
}
