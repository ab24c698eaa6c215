package plugin

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// readerPatience is how long a write waits for its reader.
	readerPatience = time.Second
	// maxUnread is how much is kept for a reader who may come back.
	maxUnread = 1 << 20
)

// impatientWriter is for a program that holds leases, and so must go on even if nobody reads its output. A write waits
// until it is done, but not for long, and not at all behind one that took too long. What does not fit is dropped.
type impatientWriter struct {
	to io.Writer

	mu      sync.Mutex
	unread  []byte
	dropped int
	// drained is nil, or is closed once all has been written. stalled is true once a write has given up on that.
	drained chan struct{}
	stalled bool
}

func (w *impatientWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	if w.dropped > 0 || len(w.unread)+len(text) > maxUnread {
		w.dropped += len(text)
	} else {
		w.unread = append(w.unread, text...)
	}
	if w.drained == nil {
		w.drained = make(chan struct{})
		go w.drain()
	}
	drained, stalled := w.drained, w.stalled
	w.mu.Unlock()
	if stalled {
		return len(text), nil
	}
	select {
	case <-drained:
	case <-time.After(readerPatience):
		w.mu.Lock()
		w.stalled = w.drained == drained
		w.mu.Unlock()
	}
	return len(text), nil
}

func (w *impatientWriter) drain() {
	for text := w.take(); text != nil; text = w.take() {
		_, _ = w.to.Write(text) // There is nowhere else to say that it failed.
	}
}

// take returns nil once nothing is left.
func (w *impatientWriter) take() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.unread
	if w.dropped > 0 {
		text = fmt.Appendf(text, "Warning: %d bytes of output were dropped, because nothing was reading\n", w.dropped)
	}
	if w.unread, w.dropped = nil, 0; text == nil {
		close(w.drained)
		w.drained, w.stalled = nil, false
	}
	return text
}

// neverBlock must be called before the screen is shared.
func (s *screen) neverBlock() { s.Writer = &impatientWriter{to: s.Writer} }
