package traffic

import (
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// stallGap is the shortest wait for a commit that can make a replica count a stall. Its confirmations are a quarter of
// a second apart and wait for two rounds each, and a second between two of them is a stall.
const stallGap = 375 * time.Millisecond

// stalls follows the commits of one replica.
type stalls struct{ lastCommit, resumed time.Duration }

// note takes an answered call, and returns when the replica's last stall ended, or the call's end if it goes on.
func (s *stalls) note(call *model.Call) time.Duration {
	// A busy replica commits all the time, and yet keeps each request waiting.
	if call.End-min(s.lastCommit, call.Start) >= stallGap {
		s.resumed = call.End
	}
	if call.Stored() {
		s.lastCommit = call.End
	}
	return s.resumed
}
