package ledger

import (
	"fmt"
	"sync/atomic"
	"time"
)

// stuckAfter is far longer than any decision takes, also on a replica that is short of CPU.
const stuckAfter = 20 * time.Second

// watchdog times each piece of the committer's own work: a rule, an observer, or news of the cluster.
// Waiting for etcd or for requests is no work, so an outage never makes the committer look stuck.
type watchdog struct {
	limit time.Duration
	epoch time.Time
	// began is when the present piece began, counted from the epoch. It is zero between pieces.
	began atomic.Int64
}

func newWatchdog() *watchdog { return &watchdog{limit: stuckAfter, epoch: time.Now()} }

func (w *watchdog) time(work func()) time.Duration {
	began := max(time.Since(w.epoch), 1)
	w.began.Store(int64(began))
	defer w.began.Store(0)
	work()
	return time.Since(w.epoch) - began
}

// Live returns an error if the committer is stuck in its own work. Only a restart mends that.
func (l *Ledger) Live() error {
	w := l.view.watchdog
	began := w.began.Load()
	if busy := time.Since(w.epoch) - time.Duration(began); began != 0 && busy > w.limit {
		return fmt.Errorf("the committer has been at one piece of work for %v", busy.Round(time.Second))
	}
	return nil
}
