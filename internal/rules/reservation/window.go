package reservation

import (
	"time"

	"berth.dev/berth/internal/rules/world"
)

// A write that passes the guard may still be denied, by another webhook or a quota, and its room is then kept for
// nothing. So each writer has a window: it may have a few Placements on their way, and one more for each that has
// lately landed. A writer whose pods land doubles its window with each round trip. One whose pods never do keeps a few.
//
// One more Placement, the probe, is let through now and then. Otherwise a few pods that are denied again and again
// would shut out the rest of their writer's for good.
//
// A resize counts as a Placement does. The new pods of a namespace also share a window, because a tenant can make any
// number of controllers whose pods its quota denies.
const (
	// Each attempt to create a pod has a new UID, and so takes room of its own.
	creationWindow, bindingWindow, namespaceWindow = 2, 8, 16
	// landingTime is longer than a write takes in a cluster that is well.
	landingTime = 5 * time.Second
	probePause  = 15 * time.Second
	// A landing counts for between one and two creditPeriods.
	creditPeriod = 30 * time.Second
)

// Turn says whether a writer may have another Placement.
type Turn int

// The turns, from the soonest.
const (
	Now Turn = iota
	AsProbe
	// Soon means that others are on their way, and Stuck that they are not landing.
	Soon
	Stuck
)

// window is for so many writes, before any has landed.
type window struct {
	name string
	size int
}

func windowsOf(r *world.Reservation) []window {
	switch {
	case r.Writer == "":
		return nil
	case r.Version == "":
		return []window{{r.Writer, creationWindow}, {r.Namespace, namespaceWindow}}
	}
	return []window{{r.Writer, bindingWindow}}
}

type windowIndex struct {
	open world.MultiMap[string, *world.Reservation]
	// landings has the counts of the period that began at since, and earlier those of the one before.
	landings, earlier map[string]int
	since             time.Time
}

var windows = world.Register(func() *windowIndex {
	return &windowIndex{open: world.MultiMap[string, *world.Reservation]{}, landings: map[string]int{}}
})

func (*windowIndex) AccountHolding(*world.Holding, bool) {}

func (x *windowIndex) AccountObject(obj world.Object, present bool) {
	if r, ok := obj.(*world.Reservation); ok && r.Takes != nil && !r.Settled {
		for _, w := range windowsOf(r) {
			x.open.Set(w.name, r, present)
		}
	}
}

func (x *windowIndex) landed(r *world.Reservation, now time.Time) {
	if age := now.Sub(x.since); age >= creditPeriod {
		if x.earlier = x.landings; age >= 2*creditPeriod {
			x.earlier = nil
		}
		x.landings, x.since = map[string]int{}, now
	}
	for _, w := range windowsOf(r) {
		x.landings[w.name]++
	}
}

func (x *windowIndex) credit(writer string, now time.Time) int {
	switch age := now.Sub(x.since); {
	case age < creditPeriod:
		return x.landings[writer] + x.earlier[writer]
	case age < 2*creditPeriod:
		return x.landings[writer]
	}
	return 0
}

// TurnOf says whether a Placement fits its writer's window. An audit delays nothing, so there only the Placements count
// that should have landed by now.
func TurnOf(tx *world.Tx, next *world.Reservation, audit bool) (turn Turn) {
	for _, w := range windowsOf(next) {
		turn = max(turn, w.turnOf(tx, next, audit))
	}
	return turn
}

func (w window) turnOf(tx *world.Tx, next *world.Reservation, audit bool) Turn {
	x, now := windows.In(tx.World), tx.ClusterNow
	room := w.size + x.credit(w.name, now)
	if len(x.open[w.name]) < room {
		return Now
	}
	probing, stuck := false, false
	for r := range x.open[w.name] {
		switch age := now.Sub(r.Time.Time); {
		case r.Write == world.Placement && tx.World.SeenOn(r.SubjectUID) != "":
			room++
		case audit && age < landingTime:
		default:
			probing, stuck = probing || r.Probe && age < probePause, stuck || age >= probePause
			if r.Name != next.Name {
				room--
			}
		}
	}
	switch {
	case room > 0:
		return Now
	case !probing:
		return AsProbe
	case stuck:
		return Stuck
	}
	return Soon
}
