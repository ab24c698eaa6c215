package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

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

// Hold calls work while it holds a bound claim, and releases the claim once work has returned. To
// hold a claim until a context ends, let work wait for its own.
//
// work's context ends with ctx, and when the claim is lost: then its cause, and the error from
// Hold, is ErrClaimLost. The member may pass to another holder from that moment, so work should
// stop at once, and should show status.fencingToken to whatever it writes to.
//
// Any lease is renewed each third of its duration until work returns, also after ctx has ended.
// If the server cannot be reached the claim counts as lost a tenth before the lease runs out, and
// the cause is a *LeaseError, which says how long work has left to stop.
func (c *Client) Hold(ctx context.Context, claim *v1alpha1.Claim, work func(context.Context) error) (err error) {
	if claim.UID == "" || claim.Status.Phase != v1alpha1.ClaimBound {
		return fmt.Errorf("claim %q is not bound: pass the claim that Acquire returned", claim.Name)
	}
	claim = claim.DeepCopy()
	defer func() {
		if unreleased := c.cleanUp(ctx, claim); unreleased != nil {
			err = errors.Join(err, unreleased)
		}
	}()

	// Only a renewal of our own tells, by our own clock, how long the lease has left.
	var renewed time.Time
	if err := retry(ctx, func(ctx context.Context) error {
		renewed = time.Now()
		return c.renew(ctx, claim)
	}); err != nil {
		return err
	}
	held, lose := c.keepRenewed(context.WithoutCancel(ctx), claim, renewed)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer lose(nil)
	watcher.Go(func() { c.watchForLoss(held, claim, lose) })

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(held, func() { cancel(context.Cause(held)) })
	err = work(ctx)
	loss := context.Cause(held)
	switch {
	case loss == nil:
		return err
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, loss):
		return loss
	default:
		return errors.Join(loss, err)
	}
}

// watchForLoss calls lose when the claim ends. Being unable to watch is no loss in itself.
func (c *Client) watchForLoss(ctx context.Context, claim *v1alpha1.Claim, lose context.CancelCauseFunc) {
	lifetime := time.AfterFunc(lifetimeLeft(claim), func() { lose(lost(claim, "it expired at the end of its lifetime")) })
	defer lifetime.Stop()
	for {
		err := c.follow(ctx, claim, func(latest *v1alpha1.Claim) bool {
			if latest.Status.FencingToken != claim.Status.FencingToken || latest.Status.Member != claim.Status.Member {
				lose(lost(claim, fmt.Sprintf("its hold on member %q has ended", claim.Status.Member)))
			}
			lifetime.Reset(lifetimeLeft(latest))
			return false
		})
		if errors.Is(err, ErrClaimLost) {
			lose(err)
		}
		if !sleep(ctx, maxPause) {
			return
		}
	}
}

// lifetimeLeft is the time until an expiry that no renewal can put off. Unlike the lease, it
// depends on the two clocks agreeing.
func lifetimeLeft(claim *v1alpha1.Claim) time.Duration {
	status, lease := claim.Status, claim.Spec.LeaseDuration
	if status.ExpiresAt == nil || lease != nil && status.RenewTime != nil && status.ExpiresAt.Sub(status.RenewTime.Time) >= lease.Duration {
		return math.MaxInt64
	}
	return time.Until(status.ExpiresAt.Time)
}

// keepRenewed renews a lease that started no earlier than renewed. The context that it returns
// ends when it fails, and ending that context stops it.
func (c *Client) keepRenewed(ctx context.Context, claim *v1alpha1.Claim, renewed time.Time) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if claim.Spec.LeaseDuration == nil {
		return ctx, cancel
	}
	lease := claim.Spec.LeaseDuration.Duration
	go func() {
		var err error
		for err == nil && sleep(ctx, time.Until(renewed.Add(lease/3))) {
			renewed, err = c.renewBy(ctx, claim, renewed.Add(lease))
		}
		cancel(err)
	}()
	return ctx, cancel
}

// renewBy keeps trying until a tenth before the lease ends, whatever the error, and returns when
// the renewal that worked was sent.
func (c *Client) renewBy(ctx context.Context, claim *v1alpha1.Claim, ends time.Time) (time.Time, error) {
	lease := claim.Spec.LeaseDuration.Duration
	ctx, cancel := context.WithDeadline(ctx, ends.Add(-lease/10))
	defer cancel()
	for attempt := 0; ; attempt++ {
		sent := time.Now()
		err := within(ctx, min(lease/3, attemptTimeout), func(ctx context.Context) error { return c.renew(ctx, claim) })
		if err == nil || errors.Is(err, ErrClaimLost) {
			return sent, err
		}
		if !sleep(ctx, min(pause(attempt, err), lease/10)) {
			return sent, &LeaseError{Ends: ends, err: lost(claim, "its lease could not be renewed in time: "+err.Error())}
		}
	}
}

func (c *Client) renew(ctx context.Context, claim *v1alpha1.Claim) error {
	renewal := &v1alpha1.ClaimRenewal{Preconditions: metav1.NewUIDPreconditions(string(claim.UID))}
	_, err := c.api.Claims(claim.Namespace).Renew(ctx, claim.Name, renewal, metav1.CreateOptions{})
	if decided(err) {
		return fmt.Errorf("%w %q: %w", ErrClaimLost, claim.Name, err)
	}
	return err
}
