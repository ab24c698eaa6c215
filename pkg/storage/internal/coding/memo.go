package coding

import (
	"bytes"
	"hash/maphash"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// generationBytes holds a few of the largest transactions: watches are seldom further behind.
	generationBytes = 4 << 20
	// readerLag is how far one of the two readers may trail the other, as it does while both load.
	readerLag = time.Minute
	// readOnceBytes bounds what waits for the second reader. Beyond it each reader decodes its own copy.
	readOnceBytes = 256 << 20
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
	// room is how many more bytes readOnce may hold.
	room int
}

type entry struct {
	plain  []byte
	object func() (runtime.Object, error)
	readAt time.Time
}

func newMemo() *memo {
	return &memo{seed: maphash.MakeSeed(), current: map[uint64]*entry{}, room: readOnceBytes}
}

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
			m.forget(hash)
			return found
		}
	}
	added := &entry{plain: plain, object: sync.OnceValues(decode), readAt: time.Now()}
	if m.forget(hash); len(plain) > m.room {
		return added
	}
	if m.readOnce == nil {
		m.readOnce = map[uint64]*entry{}
		time.AfterFunc(readerLag, m.sweep)
	}
	m.readOnce[hash], m.room = added, m.room-len(plain)
	return added
}

func (m *memo) forget(hash uint64) {
	if e := m.readOnce[hash]; e != nil {
		m.room += len(e.plain)
		delete(m.readOnce, hash)
	}
}

func (m *memo) sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for hash, e := range m.readOnce {
		if time.Since(e.readAt) >= readerLag {
			m.forget(hash)
		}
	}
	if len(m.readOnce) == 0 {
		m.readOnce = nil
		return
	}
	time.AfterFunc(readerLag, m.sweep)
}
