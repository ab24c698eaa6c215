package scheduling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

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
func (c *Client) Hold(ctx context.Context, claim *v1alpha1.Claim, work func(context.Context) error) error {
	return c.HoldSet(ctx, []*v1alpha1.Claim{claim}, work)
}

// HoldSet is Hold for several claims, such as those from AcquireSet. The loss of one ends work's context. The
// others are renewed until work returns.
func (c *Client) HoldSet(ctx context.Context, claims []*v1alpha1.Claim, work func(context.Context) error) (err error) {
	claims = slices.Clone(claims)
	for i, claim := range claims {
		if claim.UID == "" || claim.Status.Phase != v1alpha1.ClaimBound {
			return fmt.Errorf("claim %q is not bound: pass the claim that Acquire returned", claim.Name)
		}
		claims[i] = claim.DeepCopy()
	}
	defer func() {
		if unreleased := c.cleanUp(ctx, claims); unreleased != nil {
			err = errors.Join(err, unreleased)
		}
	}()

	// Only a renewal of our own tells, by our own clock, how long the lease has left.
	renewed := make([]renewal, len(claims))
	if err := forEach(claims, func(i int, claim *v1alpha1.Claim) error {
		return retry(ctx, func(ctx context.Context) (err error) {
			renewed[i], err = c.renew(ctx, claim)
			return err
		})
	}); err != nil {
		return err
	}
	working, done := context.WithCancel(context.WithoutCancel(ctx))
	held, lose := context.WithCancelCause(working)
	defer lose(nil)
	var keepers sync.WaitGroup
	defer keepers.Wait()
	defer done()
	for i, claim := range claims {
		keepers.Go(func() { c.keep(working, claim, renewed[i], lose) })
	}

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

// keep renews and watches a claim until the context ends, or until the claim is lost and it has told onLoss.
func (c *Client) keep(ctx context.Context, claim *v1alpha1.Claim, renewed renewal, onLoss func(error)) {
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	lifetime := time.AfterFunc(lifetimeLeft(claim), func() { lose(lost(claim, "it expired at the end of its lifetime")) })
	defer lifetime.Stop()
	var keepers sync.WaitGroup
	defer keepers.Wait()
	keepers.Go(func() { lose(c.keepRenewed(held, claim, renewed, func(left time.Duration) { lifetime.Reset(left) })) })
	keepers.Go(func() { c.watchForLoss(held, claim, lifetime, lose) })
	<-held.Done()
	onLoss(context.Cause(held))
}

// watchForLoss calls lose when the claim ends, and keeps the lifetime's timer set. Being unable to
// watch is no loss in itself.
func (c *Client) watchForLoss(
	ctx context.Context, claim *v1alpha1.Claim, lifetime *time.Timer, lose context.CancelCauseFunc,
) {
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
	if status.ExpiresAt == nil ||
		lease != nil && status.RenewTime != nil && status.ExpiresAt.Sub(status.RenewTime.Time) >= lease.Duration {
		return never
	}
	return time.Until(status.ExpiresAt.Time)
}
