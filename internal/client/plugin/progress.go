package plugin

import (
	"fmt"
	"sync"
	"time"
)

const (
	// quietStart keeps a wait that is over quickly from showing at all.
	quietStart = 500 * time.Millisecond
	frameTime  = 125 * time.Millisecond
	// heartbeat is how often a log is told that the same wait goes on.
	heartbeat = 30 * time.Second
)

// progress shows a long wait: on a terminal as one line that moves and then goes, and otherwise as
// a line when the subject changes and at each heartbeat.
type progress struct {
	screen *screen
	// stop ends the display, and may be called again.
	stop func()

	mu              sync.Mutex
	subject, detail string
}

func (s *screen) startProgress(subject string) *progress {
	p := &progress{screen: s, subject: subject}
	stopping := make(chan struct{})
	var display sync.WaitGroup
	display.Go(func() { p.show(stopping) })
	p.stop = sync.OnceFunc(func() {
		close(stopping)
		display.Wait()
		s.write("", false)
	})
	return p
}

// update sets what is being waited for, and a detail that may change too often for a log.
func (p *progress) update(subject, detail string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.subject, p.detail = subject, detail
}

func (p *progress) show(stopping <-chan struct{}) {
	frames := []rune(`|/-\`)
	if p.screen.unicode() {
		frames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	}
	started := time.Now()
	var logged string
	var loggedAt time.Time
	for frame, pause := 0, quietStart; ; frame, pause = frame+1, frameTime {
		select {
		case <-stopping:
			return
		case <-time.After(pause):
		}
		p.mu.Lock()
		subject, detail := p.subject, p.detail
		p.mu.Unlock()
		elapsed := time.Since(started).Truncate(time.Second)
		switch {
		case p.screen.fancy:
			p.screen.status(fmt.Sprintf("%c %v  %s%s", frames[frame%len(frames)], elapsed, subject, detail))
		case subject != logged || time.Since(loggedAt) >= heartbeat:
			p.screen.linef("%s%s (%v)", subject, detail, elapsed)
			logged, loggedAt = subject, time.Now()
		}
	}
}
