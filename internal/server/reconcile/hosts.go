package reconcile

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
)

const (
	// hostPeriod leaves half a second of the two by which a host's status may trail.
	hostPeriod = 1500 * time.Millisecond
	// hostTimeout is for how long a read waits for storage, before it makes do with what is there.
	hostTimeout    = 5 * time.Second
	hostsAtOneTime = 256
)

// HostStatus stores status.allocated only while somebody reads it. Otherwise nearly every binding on a large cluster
// would cost a second write. Each replica knows every host's usage, so it serves its own readers.
type HostStatus struct {
	Ledger *ledger.Ledger

	watchers atomic.Int64
	flights  singleflight.Group
	// fresh is when the last flight ceases to be recent enough. Only a flight uses it.
	fresh time.Time
}

// Read returns once the stored status is recent, or storage has failed. For a watch, it stays so until ctx ends.
func (s *HostStatus) Read(ctx context.Context, watch bool) {
	if watch {
		s.watchers.Add(1)
		context.AfterFunc(ctx, func() { s.watchers.Add(-1) })
	}
	flight := s.flights.DoChan("", func() (any, error) {
		start := time.Now()
		if start.Before(s.fresh) {
			return nil, nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), hostTimeout)
		defer cancel()
		if err := s.store(ctx); err != nil {
			klog.V(2).InfoS("Cannot store the hosts' status for now", "reason", err)
			start = time.Now()
		}
		s.fresh = start.Add(hostPeriod)
		return nil, nil
	})
	select {
	case <-flight:
	case <-ctx.Done():
	}
}

func (s *HostStatus) store(ctx context.Context) error {
	names, err := ledger.Decide(ctx, s.Ledger, ledger.Options{DryRun: true}, func(tx *world.Tx) []string {
		return host.Misreporting(tx.World)
	})
	for size := hostsAtOneTime; err == nil && len(names) > 0; {
		some := names[:min(size, len(names))]
		err = ledger.Do(ctx, s.Ledger, func(tx *world.Tx) {
			for _, name := range some {
				host.Report(tx, name)
			}
		})
		if _, tooLarge := errors.AsType[*ledger.TooLargeError](err); tooLarge && size > 1 {
			size, err = size/2, nil
			continue
		}
		names = names[len(some):]
	}
	return err
}

// Run serves the watchers until ctx ends.
func (s *HostStatus) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if s.watchers.Load() > 0 {
			s.Read(ctx, false)
		}
	}, hostPeriod/15)
}
