package decide

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestASecondLookIsGivenUpOnlyWhileTheWatchWorks(t *testing.T) {
	const webhookTimeout = 4 * time.Second
	broken := errors.New("broken")
	hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for name, c := range map[string]struct {
		// heard is when the watch delivers something, counted from the start of the look.
		heard time.Duration
		read  func(context.Context) error
		want  error
		takes time.Duration
	}{
		"a quick read":            {read: func(context.Context) error { return nil }},
		"a read that fails":       {read: func(context.Context) error { return broken }, want: broken},
		"a slow read":             {heard: -time.Second, read: hang, takes: confirmTime},
		"a watch that wakes late": {heard: 1950 * time.Millisecond, read: hang, takes: 2 * time.Second},
		"a replica that is cut off": {
			heard: -time.Minute, read: hang, want: context.DeadlineExceeded, takes: webhookTimeout,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), webhookTimeout)
				defer cancel()
				err := confirm(ctx, func() time.Time {
					if time.Since(start) < c.heard {
						return time.Time{}
					}
					return start.Add(c.heard)
				}, c.read)
				if took := time.Since(start); !errors.Is(err, c.want) || took != c.takes {
					t.Errorf("got %v after %v, want %v after %v", err, took, c.want, c.takes)
				}
			})
		})
	}
}
