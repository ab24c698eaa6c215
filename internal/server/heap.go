package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Go lets a heap double between collections. For a small one that costs a fifth of the CPU, and for a large one
// hundreds of megabytes. So a heap may grow by leastHeadroom, or by leastGCPercent if that is more.
const (
	leastHeadroom  = 192 << 20
	leastGCPercent = 50
	// mostGCPercent keeps a heap that grows fast, as at the start, from overshooting between two adjustments.
	mostGCPercent = 500
	pacePeriod    = 200 * time.Millisecond
)

// paceCollector fits the garbage collector to the size of the heap until ctx ends, unless GOGC or GOMEMLIMIT is set.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var current int
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}, pacePeriod)
}

func gcPercent(liveBytes uint64) int {
	return int(min(max(100*leastHeadroom/max(liveBytes, 1), leastGCPercent), mostGCPercent))
}
