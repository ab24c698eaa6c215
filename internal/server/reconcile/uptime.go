package reconcile

import (
	"context"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/uptime"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
)

// ConfirmUptime tells the rules, again and again, that the replica can commit. Run it only while renewals can reach the
// replica: at any other time it ends no lease. reachable returns an error while the way by which they come is down.
// To find out costs etcd a write to its log, so while there is no lease or timeout it makes do with a read.
func ConfirmUptime(ctx context.Context, l *ledger.Ledger, reachable func(context.Context) error) {
	type progress struct {
		uptime.Exchange
		timed bool
	}
	var last progress
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		probe, next := l.Probe, last
		if last.timed {
			probe = l.ProbeCommit
		}
		err := probe(ctx)
		if err == nil && last.timed {
			err = reachable(ctx)
		}
		if err == nil {
			before := last.Exchange
			next, err = ledger.Decide(ctx, l, ledger.Options{Background: true}, func(tx *world.Tx) progress {
				timed := pool.Timed(tx.World)
				return progress{uptime.Confirm(tx, before, timed), timed}
			})
		}
		if err != nil {
			klog.V(2).InfoS("No lease ends for now, because no renewal can be committed", "reason", err)
			last.timed = true
			return
		}
		last = next
	}, uptime.Period)
}
