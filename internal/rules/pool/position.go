package pool

import (
	"maps"

	"github.com/RoaringBitmap/roaring/v2"

	"berth.dev/berth/internal/rules/world"
)

// fewMembers is as many as are worth finding the asks for one by one.
const fewMembers = 64

// ahead lists the waiters before w that could take a member that it wants.
func (x *poolIndex) ahead(tx *world.Tx, w *waiter, wanted *want) (found []*waiter) {
	counted := map[*need]bool{}
	for a := range x.rivalsOf(tx, wanted) {
		for n := range a.needs {
			namespace := n.shape.namespace
			if counted[n] || !n.shape.satisfiable() || namespace != w.shape.namespace && x.allowance(namespace) == 0 {
				continue
			}
			counted[n] = true
			for other := range n.shape.waiters {
				if other.before(w) {
					found = append(found, other)
				}
			}
		}
	}
	return found
}

// rivalsOf finds the asks that suit a member, present or to be made, that a want suits too.
// Past a few slices of work, it takes the asks that are left for rivals without a look.
func (x *poolIndex) rivalsOf(tx *world.Tx, wanted *want) map[*ask]struct{} {
	suiting, rivals := roaring.New(), map[*ask]struct{}{}
	if wanted.member != "" {
		suiting.Add(x.members[wanted.member].slot) // The want is satisfiable.
	} else {
		for _, e := range x.someSuiting(tx, wanted, x.usable, 0, len(x.members)) {
			suiting.Add(e.slot)
		}
	}
	onTemplate := x.makeable() > 0 && x.templateSuits(wanted)
	if onTemplate || suiting.GetCardinality() > fewMembers {
		for _, a := range x.asks {
			rivals[a] = struct{}{}
		}
	} else {
		anchors := map[facet]bool{}
		for _, slot := range suiting.ToArray() {
			for _, f := range facetsOf(x.slots[slot].member) {
				if !anchors[f] {
					anchors[f] = true
					maps.Copy(rivals, x.anchored[f])
				}
			}
		}
	}
	schedulable := roaring.And(suiting, x.usable)
	maps.DeleteFunc(rivals, func(a *ask, _ struct{}) bool {
		switch e := x.members[a.member]; {
		case a.member != "":
			return e == nil || !suiting.Contains(e.slot)
		case tx.Steps() > 5*world.Slice || onTemplate && x.templateSuits(a.want):
			return false
		}
		return x.someSuiting(tx, a.want, schedulable, 0, 1) == nil
	})
	return rivals
}
