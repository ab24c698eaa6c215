package reservation

import (
	"time"

	"berth.dev/berth/internal/rules/world"
)

const (
	// WriteTime outlasts the 34 seconds for which kube-apiserver may keep a write that it has begun.
	WriteTime = 40 * time.Second
	// ReadPause is the time between two reads of an overdue subject. etcd never withdraws a proposal, so after a stall a
	// write can land later still. Once etcd has answered twice, so far apart, it has worked off its backlog.
	ReadPause   = 5 * time.Second
	readsToVoid = 2
)

// Subject is one version of a pod or a ResourceClaim.
type Subject struct {
	Version string
	// Host and Terminating are a pod's, and Allocated is a claim's.
	Host                   string
	Terminating, Allocated bool
	// Deleted marks the last version.
	Deleted bool
}

// Observed is what a replica knows of a reservation's write.
type Observed struct {
	// Watched is the subject as the watch shows it, or nil. Reached is the version to which the watch had come before.
	Watched *Subject
	Reached string
	// Age is the time since this replica first saw the reservation, so that no clock that is ahead can end one early.
	Age time.Duration
	// Misses counts the reads in a row that did not show the write.
	Misses int
}

// Action is what to do about a reservation.
type Action int

// The actions.
const (
	Wait Action = iota
	// Read asks the cluster for the subject.
	Read
	// Landed and Void end the reservation.
	Landed
	Void
)

// Next says what to do about a reservation. Only the watch can show a write as Landed: a read comes too early for the
// replica's own view.
func Next(r *world.Reservation, o Observed) Action {
	s := o.Watched
	switch {
	case s != nil && Shows(r, s):
		return Landed
	case s != nil && (s.Deleted || r.Write == world.Placement && (s.Host != "" || s.Terminating)):
		return Void
	case s == nil && r.Version != "" && (o.Reached == r.Version || world.Later(o.Reached, r.Version)):
		return Void // The watch has passed a version of the subject, and no longer has it.
	case o.Misses >= readsToVoid:
		return Void
	case o.Age >= WriteTime:
		return Read
	}
	return Wait
}

// Shows reports whether a version of the subject shows all that the write can ever take.
func Shows(r *world.Reservation, s *Subject) bool {
	if r.Write == world.Placement {
		return s.Host == r.Host
	}
	// An update replaces one version, and kube-apiserver asks the guard again before it tries another.
	return world.Later(s.Version, r.Version) || s.Allocated && s.Version == r.Version
}
