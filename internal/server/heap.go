package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Go lets a heap double between collections. For a small one that costs a quarter of the CPU, and for a large one gigabytes.
const (
	leastHeadroom  = 128 << 20
	leastGCPercent = 75
	// smallestHeap keeps the percentage moderate while the heap grows fastest, at the start.
	smallestHeap = 32 << 20
	pacePeriod   = 200 * time.Millisecond
)

// paceCollector fits the garbage collector to the size of the heap until ctx ends, unless GOGC is set.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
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
	return max(leastGCPercent, int(100*leastHeadroom/max(liveBytes, smallestHeap)))
}
