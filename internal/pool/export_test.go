package pool

import "berth.dev/berth/internal/world"

const StepObjects = stepObjects

// Unsettled counts the shapes that the next decision on a pool would look at, were nothing to change.
func Unsettled(w *world.World, pool string) int {
	x := indexOf(w, pool)
	total := len(Constraint.In(w).unjudged)
	for _, q := range x.groups {
		if newest, found := x.freed.Max(); found && newest.freedAt > q.settledAt {
			total += q.satisfiable.Len()
		} else {
			total += q.unsettled.Len()
		}
	}
	return total
}
