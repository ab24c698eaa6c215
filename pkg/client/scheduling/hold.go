package scheduling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
//
// With spec.terminationGracePeriodSeconds, work's context ends that long before the claim's lifetime does, but not in
// the lifetime's first half. The cause is then a *DeadlineError, as it is if the claim is deleted with its grace
// period.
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
	ctx, mindLoss := withLastMoment(ctx)
	for i, claim := range claims {
		keepers.Go(func() { c.keep(working, claim, renewed[i], func(loss error) { lose(loss); mindLoss(loss) }) })
	}

	ctx, cancel := context.WithCancelCause(withFirstEnd(ctx, renewed))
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

// keep renews and watches a claim until the context ends, and tells onLoss, perhaps more than once, if it is lost or
// about to be. The renewals go on while work stops.
func (c *Client) keep(ctx context.Context, claim *v1alpha1.Claim, first renewal, onLoss func(error)) {
	end := newDeadline(claim, first, onLoss)
	defer end.timer.Stop()
	changed := make(chan struct{}, 1)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() { onLoss(c.watchForLoss(ctx, claim, changed)) })
	onLoss(c.keepRenewed(ctx, claim, first, changed, end.follow))
}

// watchForLoss returns when the claim or the context ends, and signals changed whenever the claim's end may have moved.
// Being unable to watch is no loss in itself.
func (c *Client) watchForLoss(ctx context.Context, claim *v1alpha1.Claim, changed chan<- struct{}) error {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for seen := claim; ; {
		var moved error
		err := c.follow(ctx, claim, func(latest *v1alpha1.Claim) bool {
			if latest.Status.FencingToken != claim.Status.FencingToken || latest.Status.Member != claim.Status.Member {
				moved = lost(claim, fmt.Sprintf("its hold on member %q has ended", claim.Status.Member))
			}
			if latest.Generation != seen.Generation || !fixedExpiry(latest).Equal(fixedExpiry(seen)) {
				signal()
			}
			seen = latest
			return moved != nil
		})
		switch {
		case moved != nil:
			return moved
		case errors.Is(err, ErrClaimLost):
			loss := c.withGrace(ctx, claim, err)
			if _, dated := errors.AsType[*DeadlineError](loss); !dated && claim.Spec.TerminationGracePeriodSeconds > 0 {
				signal() // The renewals keep trying, and learn the deadline.
			}
			return loss
		case !sleep(ctx, maxPause):
			return nil
		}
	}
}

// fixedExpiry is a claim's expiry, or nil if a renewal would put that off.
func fixedExpiry(claim *v1alpha1.Claim) *metav1.Time {
	status, lease := claim.Status, claim.Spec.LeaseDuration
	if status.ExpiresAt != nil && lease != nil && status.RenewTime != nil &&
		status.ExpiresAt.Sub(status.RenewTime.Time) >= lease.Duration {
		return nil
	}
	return status.ExpiresAt
}

// withGrace adds to the loss of a claim how long it still keeps its member, if it does.
func (c *Client) withGrace(ctx context.Context, claim *v1alpha1.Claim, loss error) error {
	if claim.Spec.TerminationGracePeriodSeconds == 0 {
		return loss
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if renewed, _ := c.renew(ctx, claim); !renewed.ends.IsZero() {
		return &DeadlineError{Ends: renewed.ends, err: loss}
	}
	return loss
}
