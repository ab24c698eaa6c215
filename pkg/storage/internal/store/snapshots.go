package store

import (
	"strconv"
	"sync"

	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// keptSnapshots is the least number of a cache's latest states that can be listed without etcd.
const keptSnapshots = rv.MaxObjects

// snapshotTrimmer drops a watch cache's older states. The cache would keep one, of about
// 2 kB, for each of up to 100,000 events. Watches resume from the events, and lose nothing.
type snapshotTrimmer struct {
	mu sync.Mutex
	// compact is nil until the cache exists.
	compact func(version string) error
	// events counts those since the version mark.
	events int
	mark   int64
}

func (t *snapshotTrimmer) start(compact func(version string) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.compact = compact
}

// delivered hears of the events that the cache's watch of etcd passes on.
func (t *snapshotTrimmer) delivered(events int, lastVersion int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.events += events; t.events < keptSnapshots || t.compact == nil {
		return
	}
	if err := t.compact(strconv.FormatInt(t.mark, 10)); err != nil {
		klog.ErrorS(err, "Cannot drop a watch cache's older states")
	}
	t.events, t.mark = 0, lastVersion
}
