package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const never time.Duration = math.MaxInt64

// LeaseError is the loss of a claim whose lease could not be renewed in time. It wraps ErrClaimLost.
type LeaseError struct {
	// Ends is the earliest that the lease can run out, by the holder's clock.
	Ends time.Time

	err error
}

// Error says why the last renewal failed.
func (e *LeaseError) Error() string { return e.Unwrap().Error() }

// Unwrap returns an error that is ErrClaimLost.
func (e *LeaseError) Unwrap() error { return cmp.Or(e.err, ErrClaimLost) }

// renewal is a start of the lease. Only expires is by the server's clock, and it may be unknown.
type renewal struct {
	sent, answered time.Time
	expires        *metav1.Time
}

// lifetimeLeft is the time until an expiry that no renewal can put off. Such an expiry has not kept
// pace since the previous renewal, by more than the second to which it is rounded. Comparing it
// with our own clock instead would make every lease depend on the two clocks agreeing.
func (r renewal) lifetimeLeft(previous renewal) time.Duration {
	if r.expires == nil || previous.expires == nil ||
		r.expires.Sub(previous.expires.Time) > r.sent.Sub(previous.answered)-time.Second {
		return never
	}
	return time.Until(r.expires.Time)
}

// keepRenewed renews any lease until that fails or the context ends, and tells lifetime what each
// renewal shows of the time left.
func (c *Client) keepRenewed(
	ctx context.Context, claim *v1alpha1.Claim, last renewal, lifetime func(left time.Duration),
) error {
	if claim.Spec.LeaseDuration == nil {
		<-ctx.Done()
		return nil
	}
	lease := claim.Spec.LeaseDuration.Duration
	for sleep(ctx, time.Until(last.sent.Add(lease/3))) {
		next, err := c.renewBy(ctx, claim, last.sent.Add(lease))
		if err != nil {
			return err
		}
		lifetime(next.lifetimeLeft(last))
		last = next
	}
	return nil
}

// renewWhileWaiting is keepRenewed for a claim that nobody acts on yet, and so goes on after the lease would have run
// out: the server does not count the time for which it was away. Until a renewal succeeds, lapse says what failed.
func (c *Client) renewWhileWaiting(
	ctx context.Context, claim *v1alpha1.Claim, last renewal, lapse *atomic.Pointer[LeaseError],
) error {
	for {
		err := c.keepRenewed(ctx, claim, last, func(time.Duration) { lapse.Store(nil) })
		lapsed, again := errors.AsType[*LeaseError](err)
		if !again {
			return err
		}
		lapse.Store(lapsed)
		last = firstRenewal(claim, true)
	}
}

// renewBy keeps trying until a tenth before the lease ends, whatever the error.
func (c *Client) renewBy(ctx context.Context, claim *v1alpha1.Claim, ends time.Time) (renewal, error) {
	lease := claim.Spec.LeaseDuration.Duration
	ctx, cancel := context.WithDeadline(ctx, ends.Add(-lease/10))
	defer cancel()
	for attempt := 0; ; attempt++ {
		var renewed renewal
		err := within(ctx, min(lease/3, attemptTimeout), func(ctx context.Context) (err error) {
			renewed, err = c.renew(ctx, claim)
			return err
		})
		if err == nil || errors.Is(err, ErrClaimLost) {
			return renewed, err
		}
		if !sleep(ctx, min(pause(attempt, err), lease/10)) {
			return renewal{}, &LeaseError{Ends: ends, err: lost(claim, "its lease could not be renewed in time: "+err.Error())}
		}
	}
}

func (c *Client) renew(ctx context.Context, claim *v1alpha1.Claim) (renewal, error) {
	request, sent := &v1alpha1.ClaimRenewal{Preconditions: metav1.NewUIDPreconditions(string(claim.UID))}, time.Now()
	reply, err := c.api.Claims(claim.Namespace).Renew(ctx, claim.Name, request, metav1.CreateOptions{})
	if decided(err) {
		return renewal{}, fmt.Errorf("%w %q: %w", ErrClaimLost, claim.Name, err)
	}
	if err != nil {
		return renewal{}, err
	}
	return renewal{sent: sent, answered: time.Now(), expires: reply.Status.ExpiresAt}, nil
}
