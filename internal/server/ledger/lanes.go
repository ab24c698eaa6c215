package ledger

import "time"

// laneSlice is the time for deciding that each lane has in a round.
const laneSlice = 20 * time.Millisecond

// lanes keeps many requests, or costly ones, from holding up those of other lanes. Once a lane has had its slice, its
// other requests wait for the next round.
type lanes struct {
	slice time.Duration
	spent map[string]time.Duration
}

func (l *lanes) newRound() { l.spent = map[string]time.Duration{} }

func (l *lanes) open(lane string) bool { return l.spent[lane] < l.slice }

func (l *lanes) spend(lane string, took time.Duration) { l.spent[lane] += took }

func (l *lanes) close(lane string) { l.spent[lane] = l.slice }

// No pool has the name of one of these lanes.
const (
	// BindingLane is for the decisions that give room to a pod. They wait until the world has all that pods hold.
	BindingLane   = "/bindings"
	screeningLane = "/screening"
)
