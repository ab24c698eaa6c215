package coding

import (
	"bytes"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// generationBytes holds a few of the largest transactions: watches are seldom further behind.
	generationBytes = 4 << 20
	// readerLag is how far one of the two readers may trail the other, as it does while both load.
	readerLag = time.Minute
)

// memo lets a writer and the two readers of a resource, the watch cache and Follow, have one object between them.
// It is keyed by content, so an entry is right whatever became of the write that made it.
type memo struct {
	seed maphash.Seed

	mu sync.Mutex
	// current and previous have the latest that were written here.
	current, previous map[uint64]*entry
	currentBytes      int
	// readOnce has those that wait for their second reader. It is nil when no sweep is due.
	readOnce map[uint64]*entry
}

type entry struct {
	plain  []byte
	object func() (runtime.Object, error)
	readAt time.Time
}

func newMemo() *memo { return &memo{seed: maphash.MakeSeed(), current: map[uint64]*entry{}} }

func (m *memo) put(plain []byte, obj runtime.Object) {
	hash := maphash.Bytes(m.seed, plain)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.currentBytes > generationBytes {
		m.previous, m.current, m.currentBytes = m.current, make(map[uint64]*entry, len(m.current)), 0
	}
	m.current[hash] = &entry{plain: plain, object: func() (runtime.Object, error) { return obj, nil }}
	m.currentBytes += len(plain)
}

// get calls decode unless the object was written here, or the other reader has called it or is doing so now.
func (m *memo) get(plain []byte, decode func() (runtime.Object, error)) (runtime.Object, error) {
	return m.entryFor(plain, decode).object()
}

func (m *memo) entryFor(plain []byte, decode func() (runtime.Object, error)) *entry {
	hash := maphash.Bytes(m.seed, plain)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, known := range [...]map[uint64]*entry{m.current, m.previous, m.readOnce} {
		if found := known[hash]; found != nil && bytes.Equal(found.plain, plain) {
			delete(m.readOnce, hash)
			return found
		}
	}
	if m.readOnce == nil {
		m.readOnce = map[uint64]*entry{}
		time.AfterFunc(readerLag, m.sweep)
	}
	added := &entry{plain: plain, object: sync.OnceValues(decode), readAt: time.Now()}
	m.readOnce[hash] = added
	return added
}

func (m *memo) sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.readOnce, func(_ uint64, e *entry) bool { return time.Since(e.readAt) >= readerLag })
	if len(m.readOnce) == 0 {
		m.readOnce = nil
		return
	}
	time.AfterFunc(readerLag, m.sweep)
}
