package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

// The pause between two questions about the position grows with it, so that a long queue does not load the server.
const (
	minPositionPause, maxPositionPause = 2 * time.Second, time.Minute
	pausePerPlace                      = 200 * time.Millisecond
)

func (c *claimCommand) acquire(
	ctx context.Context, berth *connection, wanted *v1alpha1.ClaimSet,
) ([]*v1alpha1.Claim, error) {
	pools := describePools(wanted)
	waiting, cancel := context.WithCancelCause(ctx)
	if c.timeout > 0 {
		defer time.AfterFunc(c.timeout, func() { cancel(fmt.Errorf("gave up on %s after %v", pools, c.timeout)) }).Stop()
	}
	caught := make(chan os.Signal, 1)
	go func() {
		defer close(caught)
		select {
		case s := <-c.signals:
			caught <- s
			cancel(fmt.Errorf("gave up on %s: %v", pools, s))
		case <-waiting.Done():
		}
	}()
	claims, err := c.queue(waiting, berth, wanted, cancel)
	cancel(nil)

	if s := <-caught; s != nil {
		return nil, &exitError{code: signalCode(s), err: errors.Join(err, releaseAll(ctx, berth, claims))}
	}
	if refusal, ok := errors.AsType[*scheduling.Refusal](err); ok && refusal.Has(v1alpha1.CauseNoMemberAvailable) {
		var messages []string
		for _, cause := range refusal.Causes {
			messages = append(messages, cause.Message)
		}
		return nil, fmt.Errorf("%s: %s; --wait would queue instead", v1alpha1.CauseNoMemberAvailable,
			strings.Join(slices.Compact(messages), "; "))
	}
	return claims, err
}

func describePools(set *v1alpha1.ClaimSet) string {
	var names []string
	for _, entry := range set.Claims {
		if name := "pool " + strconv.Quote(entry.Spec.Pool); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

func releaseAll(ctx context.Context, berth *connection, claims []*v1alpha1.Claim) error {
	var errs []error
	for _, claim := range claims {
		errs = append(errs, berth.scheduling.Release(ctx, claim))
	}
	return errors.Join(errs...)
}

// send asks for one member with a plain claim, which a WaitForHost pool takes too, and which needs fewer rights.
func send(
	ctx context.Context, berth *connection, set *v1alpha1.ClaimSet, options scheduling.AcquireOptions,
) ([]*v1alpha1.Claim, error) {
	if len(set.Claims) > 1 {
		return berth.scheduling.AcquireSet(ctx, set, options)
	}
	claim, err := berth.scheduling.Acquire(ctx,
		&v1alpha1.Claim{ObjectMeta: set.ObjectMeta, Spec: set.Claims[0].Spec}, options)
	if err != nil {
		return nil, err
	}
	return []*v1alpha1.Claim{claim}, nil
}

// queue claims again if a waiting claim's lease has run out while the plugin was cut off from the server.
func (c *claimCommand) queue(
	ctx context.Context, berth *connection, wanted *v1alpha1.ClaimSet, giveUp func(error),
) ([]*v1alpha1.Claim, error) {
	if c.wait {
		if err := c.awaitServer(ctx, berth, cmp.Or(c.timeout, silenceLimit)); err != nil {
			return nil, err
		}
	}
	progress := c.err.startProgress("claiming from " + describePools(wanted))
	defer progress.stop()
	for {
		report := &waitReport{progress: progress, claims: map[string]*v1alpha1.Claim{}}
		asking, stopAsking := context.WithCancel(ctx)
		var asker sync.WaitGroup
		asker.Go(func() { report.followPosition(asking, berth) })
		claims, err := send(ctx, berth, wanted,
			scheduling.AcquireOptions{Ready: c.ready, Waiting: func(claim *v1alpha1.Claim) {
				report.note(claim)
				if claim.Status.Phase == v1alpha1.ClaimPending && !c.wait {
					giveUp(fmt.Errorf("no member yet: %s; --wait waits for one", waitingFor(claim)))
				}
			}})
		stopAsking()
		asker.Wait()
		queued := report.queued()
		if _, lapsed := errors.AsType[*scheduling.LeaseError](err); !lapsed || !c.wait || queued == nil {
			return claims, err
		}
		progress.update("waiting: the lease ran out; claiming again once the server answers", "")
		// The old claims may have the names that the next ones need.
		if wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			err = releaseAll(ctx, berth, queued)
			return !errors.Is(err, scheduling.ErrOutcomeUnknown), nil
		}) != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// waitReport shows what claims wait for.
type waitReport struct {
	progress *progress

	mu     sync.Mutex
	claims map[string]*v1alpha1.Claim
	// shown is the claim whose wait is described, and place what the server last said of it.
	shown, place string
}

func (r *waitReport) note(claim *v1alpha1.Claim) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claims[claim.Name] = claim
	if claim.Status.Phase != v1alpha1.ClaimPending || r.shown == "" {
		r.shown, r.place = claim.Name, ""
	}
	r.show()
}

func (r *waitReport) notePlace(claim, place string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.claims[claim].Status.Phase == v1alpha1.ClaimPending {
		r.shown, r.place = claim, place
		r.show()
	}
}

func (r *waitReport) show() {
	r.progress.update("waiting: "+cmp.Or(r.place, waitingFor(r.claims[r.shown])), "")
}

func (r *waitReport) queued() []*v1alpha1.Claim {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.claims), func(a, b *v1alpha1.Claim) int {
		return strings.Compare(a.Name, b.Name)
	})
}

// followPosition asks, because a position changes without a change to the claim.
func (r *waitReport) followPosition(ctx context.Context, berth *connection) {
	for pause := quietStart / 2; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = minPositionPause
		if why := furthestBack(ctx, berth, r.queued()); why != nil {
			r.notePlace(why.Name, why.Summary)
			pause = min(pause+time.Duration(why.Position)*pausePerPlace, maxPositionPause)
		}
	}
}

// furthestBack asks about one waiting claim of each pool. The wait goes on without an answer.
func furthestBack(ctx context.Context, berth *connection, claims []*v1alpha1.Claim) (last *v1alpha1.Explanation) {
	asked := map[string]bool{}
	for _, claim := range claims {
		if asked[claim.Spec.Pool] || claim.Status.Phase != v1alpha1.ClaimPending {
			continue
		}
		asked[claim.Spec.Pool] = true
		why, err := berth.Claims(claim.Namespace).Why(ctx, claim.Name, metav1.GetOptions{})
		if err == nil && why.Causes != nil && (last == nil || why.Position > last.Position) {
			last = why
		}
	}
	return last
}

func waitingFor(claim *v1alpha1.Claim) string {
	if ready := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionReady); ready != nil &&
		claim.Status.Member != "" {
		return fmt.Sprintf("member %q is not Running yet (%s)", claim.Status.Member, ready.Reason)
	}
	if assigned := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionAssigned); assigned != nil {
		return assigned.Message
	}
	return "the claim is " + string(claim.Status.Phase)
}
