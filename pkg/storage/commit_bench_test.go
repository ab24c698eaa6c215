package storage

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkCommit reports what a new pod costs the whole process: encoding,
// the embedded etcd, the watch cache and a follower.
func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{1, 64} {
		b.Run(fmt.Sprint(size, " per transaction"), func(b *testing.B) {
			backend := open(b, Config{})
			store := storeOf(b, backend, "pods")
			start := must(backend.Revision(b.Context()))
			go func() { _ = backend.Follow(b.Context(), start, func(Update) {}) }()
			heap, cpu, pods := liveHeap(), cpuTime(), 0
			for b.Loop() {
				writes := []Write{mark(backend, head)}
				for range size {
					pods++
					pod := aPod(fmt.Sprint("pod-", pods), "host")
					pod.UID = types.UID(fmt.Sprintf("%036d", pods))
					pod.Annotations = map[string]string{"example.com/task": pod.Name, "example.com/note": fmt.Sprintf("%400d", pods)}
					writes = append(writes, must(backend.Put(b.Context(), podKey(pod.Name), pod)))
				}
				commit(b, backend, writes...)
			}
			caughtUp := everything("")
			caughtUp.Predicate.Limit = 1
			listPods(b, store, caughtUp)
			b.ReportMetric(float64((cpuTime()-cpu).Microseconds())/float64(pods), "cpu-µs/pod")
			b.ReportMetric((liveHeap()-heap)/float64(pods), "heap-B/pod")
		})
	}
}
