// Package uptime keeps track of when berth could not commit, so that such a time costs no holder its lease.
//
// Each replica confirms several times a second that it can commit. A longer gap between two confirmations is a stall.
// One of ten seconds is an outage, and so is the time before the replica's start. After an outage every lease has its
// whole duration again. After a stall it has that or a minute, whichever is less: if every hiccup renewed a lease of
// hours, a dead holder's would never end.
//
// One replica's outage need not be berth's, as in a rolling restart. So after one, a replica stores its uptime. Any
// replica that finds a stored uptime shorter than its own stores its own. One that finds a longer one, stored after
// its own, adopts it: that other replica was still serving when this one had resumed.
package uptime

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
)

const (
	// Period is how often Confirm is to be called.
	Period = 250 * time.Millisecond

	stallAfter  = time.Second
	outageAfter = 10 * time.Second
	stallGrace  = time.Minute
	// exchangeTime is long enough for another replica to answer, and is the least difference in uptime that counts.
	exchangeTime = 2 * time.Second
)

var key = world.Key{Resource: world.Uptimes, Name: "replicas"}

// history is what a replica knows. The times are read from the wall clock alone, as a lease's are. So a machine that
// slept, or whose clock was set, has had an outage.
type history struct {
	// kept is false in a world that nobody confirms, which has had no outage.
	kept      bool
	confirmed time.Time
	// resumed is the end of the replica's own last outage. The other two may be earlier, from another replica.
	resumed, outageEnded, stallEnded time.Time
}

func (*history) AccountObject(world.Object, bool)    {}
func (*history) AccountHolding(*world.Holding, bool) {}

var histories = world.Register(func() *history { return &history{} })

// Keep begins a world's history, with an outage that lasts until the first Confirm.
func Keep(w *world.World) { *histories.In(w) = history{kept: true} }

// at is the history as it would be after a confirmation at that time.
func (h history) at(now time.Time) history {
	now = now.Round(0)
	switch gap := now.Sub(h.confirmed); {
	case !h.kept:
	case gap >= outageAfter || gap <= -stallAfter:
		h.resumed, h.outageEnded, h.stallEnded = now, now, now
	case gap >= stallAfter:
		h.stallEnded = now
	}
	h.confirmed = now
	return h
}

// LeaseStart is the earliest time from which a lease of that duration may be counted. It is final unless berth is
// not known to be serving, or other replicas may yet say that there was no outage.
func LeaseStart(tx *world.Tx, duration time.Duration) (start time.Time, final bool) {
	h := histories.In(tx.World).at(tx.Now)
	start = h.stallEnded.Add(min(duration, stallGrace) - duration)
	if start.Before(h.outageEnded) {
		start = h.outageEnded
	}
	return start, h.stallEnded.Before(h.confirmed) && h.confirmed.Sub(h.resumed) >= exchangeTime
}

// Since is that time, or the end of berth's last outage if that is later. No worker could report before then.
func Since(tx *world.Tx, began time.Time) time.Time {
	if ended := histories.In(tx.World).at(tx.Now).outageEnded; ended.After(began) {
		return ended
	}
	return began
}

// Exchange is how far a replica has got in telling and hearing uptimes.
type Exchange struct {
	// told is the end of the last outage that it has told of, and heard the last version that it has acted on.
	told  time.Time
	heard string
}

// Confirm notes that the replica can commit, and takes the next step after the last Exchange that was committed.
// While no lease or timeout is timed, there is nothing to tell.
func Confirm(tx *world.Tx, last Exchange, timed bool) Exchange {
	h := histories.In(tx.World)
	*h = h.at(tx.Now)
	own := &world.Uptime{
		ObjectMeta:  metav1.ObjectMeta{Name: key.Name},
		SinceOutage: h.confirmed.Sub(h.outageEnded), SinceStall: h.confirmed.Sub(h.stallEnded),
	}
	stored, next := world.Read[*world.Uptime](tx, key), Exchange{told: h.resumed}
	if stored != nil {
		next.heard = stored.ResourceVersion
	}
	switch {
	case !timed:
	case !last.told.Equal(h.resumed):
		tx.Put(own)
	case stored == nil || next.heard == last.heard:
	case stored.SinceOutage < own.SinceOutage-exchangeTime:
		tx.Put(own)
	case stored.SinceOutage > own.SinceOutage:
		if h.outageEnded = h.confirmed.Add(-stored.SinceOutage); h.stallEnded.Equal(h.resumed) {
			h.stallEnded = h.confirmed.Add(-stored.SinceStall)
		}
	}
	return next
}
