package coding

import (
	"bytes"
	"hash/maphash"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// generationBytes holds a few of the largest transactions: watches are seldom further behind.
const generationBytes = 4 << 20

// memo remembers the objects behind the latest encodings. It is keyed by
// content, so an entry is right whatever became of the write that made it.
type memo struct {
	seed maphash.Seed

	mu                sync.Mutex
	current, previous map[uint64]*entry
	currentBytes      int
}

type entry struct {
	plain  []byte
	object func() (runtime.Object, error)
}

func newMemo() *memo { return &memo{seed: maphash.MakeSeed(), current: map[uint64]*entry{}} }

// get calls decode unless someone already has, or is doing so now.
func (m *memo) get(plain []byte, decode func() (runtime.Object, error)) (runtime.Object, error) {
	return m.entryFor(plain, decode).object()
}

func (m *memo) entryFor(plain []byte, decode func() (runtime.Object, error)) *entry {
	hash := maphash.Bytes(m.seed, plain)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, generation := range [...]map[uint64]*entry{m.current, m.previous} {
		if found := generation[hash]; found != nil && bytes.Equal(found.plain, plain) {
			return found
		}
	}
	if m.currentBytes > generationBytes {
		m.previous, m.current, m.currentBytes = m.current, make(map[uint64]*entry, len(m.current)), 0
	}
	added := &entry{plain: plain, object: sync.OnceValues(decode)}
	m.current[hash] = added
	m.currentBytes += len(plain)
	return added
}
