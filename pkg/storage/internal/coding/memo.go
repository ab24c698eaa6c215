package coding

import (
	"bytes"
	"hash/maphash"
	"sync"
)

// generationBytes holds a few of the largest transactions: watches are seldom further behind.
const generationBytes = 2 << 20

// memo saves a watch the decoding of what was written here.
// It is keyed by content, so an entry is right whatever became of the write that made it.
type memo struct {
	seed maphash.Seed

	mu                sync.Mutex
	current, previous map[uint64]Encoded
	currentBytes      int
}

func newMemo() *memo { return &memo{seed: maphash.MakeSeed(), current: map[uint64]Encoded{}} }

func (m *memo) put(e Encoded) {
	hash := maphash.Bytes(m.seed, e.plain)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.currentBytes > generationBytes {
		m.previous, m.current, m.currentBytes = m.current, make(map[uint64]Encoded, len(m.current)), 0
	}
	m.current[hash] = e
	m.currentBytes += len(e.plain)
}

// take gives up what was encoded as plain.
func (m *memo) take(plain []byte) (Encoded, bool) {
	hash := maphash.Bytes(m.seed, plain)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, generation := range [...]map[uint64]Encoded{m.current, m.previous} {
		if found, ok := generation[hash]; ok && bytes.Equal(found.plain, plain) {
			delete(generation, hash)
			return found, true
		}
	}
	return Encoded{}, false
}
