package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const never = 100 * 365 * 24 * time.Hour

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

// renewal is a start of the lease. ends is when the claim will end however often it is renewed, or zero. Both are by
// our own clock, and no later than the server's.
type renewal struct{ sent, ends time.Time }

// keepRenewed renews any lease until that fails or the context ends, and tells renewed of each success. When changed
// says so, it renews at once, also without a lease, to learn the claim's end.
func (c *Client) keepRenewed(
	ctx context.Context, claim *v1alpha1.Claim, last renewal, changed <-chan struct{}, renewed func(renewal),
) (err error) {
	lease := never
	if claim.Spec.LeaseDuration != nil {
		lease = claim.Spec.LeaseDuration.Duration
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(time.Until(last.sent.Add(lease / 3))):
		}
		if last, err = c.renewBy(ctx, claim, last.sent, lease); err != nil {
			return err
		}
		renewed(last)
	}
}

// renewWhileWaiting is keepRenewed for a claim that nobody acts on yet, and so goes on after the lease would have run
// out: the server does not count the time for which it was away. Until a renewal succeeds, lapse says what failed.
func (c *Client) renewWhileWaiting(
	ctx context.Context, claim *v1alpha1.Claim, last renewal, lapse *atomic.Pointer[LeaseError],
) error {
	for {
		err := c.keepRenewed(ctx, claim, last, nil, func(renewal) { lapse.Store(nil) })
		lapsed, again := errors.AsType[*LeaseError](err)
		if !again {
			return err
		}
		lapse.Store(lapsed)
		last = firstRenewal(claim, true)
	}
}

// renewBy keeps trying until a tenth before the lease ends, whatever the error.
func (c *Client) renewBy(
	ctx context.Context, claim *v1alpha1.Claim, start time.Time, lease time.Duration,
) (renewal, error) {
	ends := start.Add(lease)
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
	renewed := renewal{sent: sent}
	if left := reply.Status.TimeLeft; left != nil {
		renewed.ends = sent.Add(left.Duration)
	}
	return renewed, nil
}
