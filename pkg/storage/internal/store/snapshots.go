package store

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/storage/internal/rv"
)

const (
	// keptSnapshots is the least number of a cache's latest states that can be listed without etcd.
	keptSnapshots = rv.MaxObjects
	// callsPerEvent is how often the cache asks for the key of an event's object.
	callsPerEvent = 2
)

// snapshotTrimmer drops a watch cache's older states. The cache would keep one, of about
// 2 kB, for each of up to 100,000 events. Watches resume from the events, and lose nothing.
type snapshotTrimmer struct {
	mu sync.Mutex
	// compact is nil until the cache exists.
	compact func(version string) error
	calls   int
	mark    string
}

func (t *snapshotTrimmer) start(compact func(version string) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.compact = compact
}

// counting wraps the function that the cache calls on the object of each event.
func (t *snapshotTrimmer) counting(keyOf func(runtime.Object) (string, error)) func(runtime.Object) (string, error) {
	return func(obj runtime.Object) (string, error) {
		if err := t.count(obj); err != nil {
			return "", err
		}
		return keyOf(obj)
	}
}

func (t *snapshotTrimmer) count(obj runtime.Object) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls++; t.calls < callsPerEvent*keptSnapshots || t.compact == nil {
		return nil
	}
	version, err := meta.NewAccessor().ResourceVersion(obj)
	if err != nil {
		return err
	}
	oldest := t.mark
	t.calls, t.mark = 0, version
	return t.compact(oldest)
}
