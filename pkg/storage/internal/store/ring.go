package store

import "time"

// The least and the most slots that a watch cache's ring of events has.
const minSlots, maxSlots = 100, 100 * 1024

// ring works out how many bytes a watch cache's ring of events holds, which the cache does not tell. A full ring
// doubles if all its events are within the window, and halves if at most a quarter are.
// TestTheCacheBoundsItsHistory fails if the cache stops behaving so.
type ring struct {
	slots  int
	events []slot
	bytes  int64
}

type slot struct {
	at    time.Time
	bytes int64
}

func (r *ring) add(at time.Time, bytes int64, window time.Duration) {
	switch r.slots = max(r.slots, minSlots); {
	case len(r.events) < r.slots:
	case at.Sub(r.events[0].at) < window:
		r.slots = min(2*r.slots, maxSlots)
	case at.Sub(r.events[r.slots-r.slots/4].at) > window:
		r.slots = max(r.slots/2, minSlots)
	}
	for len(r.events) >= r.slots {
		r.bytes, r.events = r.bytes-r.events[0].bytes, r.events[1:]
	}
	r.bytes, r.events = r.bytes+bytes, append(r.events, slot{at, bytes})
}

// clear keeps the slots, as the cache does when it lists again.
func (r *ring) clear() { r.events, r.bytes = nil, 0 }
