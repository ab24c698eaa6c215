package history

import (
	"fmt"
	"slices"
)

// Route is a way to place a pod, or to allocate a device.
type Route string

// The routes.
const (
	CoreBinding Route = "core binding"
	Creation    Route = "nodeName"
	Binding     Route = "Binding"
	AtomicSet   Route = "Atomic set"
	SetEntry    Route = "Independent entry"
	Extender    Route = "extender"
	Allocation  Route = "allocation"
)

// Outcome is what a client was told.
type Outcome string

// The outcomes. After Unknown the call may have taken effect, and may yet.
const (
	Accepted  Outcome = "accepted"
	Refused   Outcome = "refused"
	Unknown   Outcome = "unknown"
	Surprised Outcome = "surprised"
)

// Placement is a pod and the node that a call wants it on.
type Placement struct{ Name, UID, Node string }

// Call is one request and its answer.
type Call struct {
	Route Route
	// Tag is in the annotations of a berth binding. A retry has the same.
	Tag        int  `json:",omitempty"`
	DryRun     bool `json:",omitempty"`
	Placements []Placement
	// Victims has UIDs.
	Victims []string `json:",omitempty"`
	// Sent is a revision from before the call was sent.
	Sent int64

	Outcome Outcome
	Causes  []string `json:",omitempty"`
	Message string   `json:",omitempty"`
}

// Answered adds a call.
func (r *Replay) Answered(call Call) {
	r.calls = append(r.calls, call)
	if call.Outcome == Surprised {
		r.fail(ErrSurprise, "%+v", call)
	}
	r.Tally.countIf("answers", call.Outcome != Unknown)
	if call.DryRun {
		r.Tally["dry runs"]++
		return
	}
	r.Tally[fmt.Sprint(call.Route, " ", call.Outcome)]++
	r.Tally.countIf(fmt.Sprint("with victims ", call.Outcome), call.Victims != nil)
	for _, cause := range call.Causes {
		r.Tally["cause "+cause]++
	}
}

// CheckAnswers holds the calls against the revisions. Call it once both are complete.
func (r *Replay) CheckAnswers() {
	// possible has the first call of each tag that may have been committed.
	possible := map[int]Call{}
	for _, call := range slices.Backward(r.calls) {
		if call.Tag != 0 && call.Outcome != Refused && !call.DryRun {
			possible[call.Tag] = call
		}
		if call.Outcome == Accepted && !call.DryRun {
			r.checkAccepted(call)
		}
	}
	for tag, records := range r.committed {
		if call, ok := possible[tag]; !ok {
			r.fail(ErrFalseAnswer, "the tag %d was refused or a dry run, and etcd has %+v", tag, records[0])
		} else if !whole(call, records) {
			r.fail(ErrFalseAnswer, "the commit of %+v has %d records, the first %+v", call, len(records), records[0])
		} else if r.forEnded(call) && slices.ContainsFunc(records, func(r *Record) bool { return r.Victims != nil }) {
			// Whether the victims then go is only a race with the replicas that know better.
			r.fail(ErrEvicted, "victims were committed for a pod that had ended before %+v", call)
		}
	}
	for _, l := range r.lives {
		rightful := func(tag int) bool { return r.mayEvict(possible[tag], l.first) }
		if l.evicted && !l.deleteWithGang && !slices.ContainsFunc(l.preemptors, rightful) {
			r.fail(ErrEvicted, "%+v is the victim only of the tags %v", l.first, l.preemptors)
		}
	}
}

func (r *Replay) checkAccepted(call Call) {
	switch call.Route {
	case Binding, AtomicSet, SetEntry:
		if r.committed[call.Tag] == nil {
			r.fail(ErrFalseAnswer, "etcd has no record of %+v", call)
		}
	case CoreBinding, Creation, Extender:
		if p := call.Placements[0]; r.life(p.UID).node != p.Node {
			r.fail(ErrFalseAnswer, "the pod did not land after %+v", call)
		}
	}
}

func whole(call Call, records []*Record) bool {
	return len(records) == len(call.Placements) && !slices.ContainsFunc(call.Placements, func(p Placement) bool {
		return !slices.ContainsFunc(records, func(r *Record) bool { return r.PodName == p.Name && r.Node == p.Node })
	})
}

func (r *Replay) forEnded(call Call) bool {
	return slices.ContainsFunc(call.Placements, func(p Placement) bool {
		ended := r.life(p.UID).ended
		return ended != 0 && ended <= call.Sent
	})
}

// mayEvict demands that the call named the victim, and that each of its pods outranked that and could still be bound.
func (r *Replay) mayEvict(call Call, victim *Pod) bool {
	named := slices.Contains(call.Victims, victim.UID)
	return named && !r.forEnded(call) && !slices.ContainsFunc(call.Placements, func(p Placement) bool {
		return r.life(p.UID).first.Priority <= victim.Priority
	})
}
