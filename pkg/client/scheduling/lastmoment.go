package scheduling

import (
	"context"
	"errors"
	"sync"
	"time"
)

// killTime is long enough for a process to die.
const killTime = 500 * time.Millisecond

type lastMomentKey struct{}

// LastMoment takes the context that Hold gave to its work. The channel is closed shortly before the first member can
// pass to another holder, by a *LeaseError or a *DeadlineError: work that has not stopped by then must be killed. A
// second loss, such as a renewal that fails during a grace period, brings that moment forward.
func LastMoment(ctx context.Context) <-chan struct{} {
	come, _ := ctx.Value(lastMomentKey{}).(chan struct{})
	return come
}

// withLastMoment also returns what to call with each loss.
func withLastMoment(ctx context.Context) (context.Context, func(loss error)) {
	come := make(chan struct{})
	now := sync.OnceFunc(func() { close(come) })
	return context.WithValue(ctx, lastMomentKey{}, come), func(loss error) {
		if lease, ok := errors.AsType[*LeaseError](loss); ok {
			time.AfterFunc(time.Until(lease.Ends)/2, now)
		} else if deadline, ok := errors.AsType[*DeadlineError](loss); ok {
			time.AfterFunc(time.Until(deadline.Ends)-killTime, now)
		}
	}
}
