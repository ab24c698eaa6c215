package world

import (
	"time"
)

// NominationTime is for how long a nomination counts while its room is free. Its scheduler may have died.
const NominationTime = time.Minute

// unused says since when a nomination's room has been free. Once it has lapsed, it stays so.
type unused struct {
	since  time.Time
	lapsed bool
}

// NominatedOn lists the nominations for a host, except those that have lapsed, or whose pods have been given room.
func (w *World) NominatedOn(host string) (nominations []*Holding) {
	for h := range w.nominations[host] {
		if len(w.clusterPods[h.UID].holdings) == 0 && !w.unusedSince[h.UID].lapsed {
			nominations = append(nominations, h)
		}
	}
	return nominations
}

// Nominations is NominatedOn for all hosts.
func (w *World) Nominations() (nominations []*Holding) {
	for host := range w.nominations {
		nominations = append(nominations, w.NominatedOn(host)...)
	}
	return nominations
}

// AgeNominations lets those lapse whose room has been free at every call for the NominationTime.
func (w *World) AgeNominations(now time.Time, free func(*Holding) bool) {
	for _, h := range w.Nominations() {
		u, known := w.unusedSince[h.UID]
		if !known {
			u.since = now
		}
		u.lapsed = now.Sub(u.since) >= NominationTime
		SetIn(w.unusedSince, h.UID, u, free(h))
	}
}
