package pool

import (
	"slices"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func open(pool *api.Pool, namespace string) bool {
	return slices.Contains(pool.Spec.Namespaces, "*") || slices.Contains(pool.Spec.Namespaces, namespace)
}

// assignment is a claim and the member that it is to get.
type assignment struct {
	claim  *api.Claim
	member *api.Member
}

// assignments has a member for each claim of a waiter, or is nil.
func (w *waiter) assignments() []assignment {
	if w.incomplete > 0 {
		return nil
	}
	var all []assignment
	for _, p := range w.places {
		for i, claim := range p.claims() {
			all = append(all, assignment{claim, p.members[i].member})
		}
	}
	return all
}

// serveQueue does one step of giving free members to the waiters of a pool that is settled, and leaves it so.
// It reports whether there is more to do. A set that needs a step of its own gets one only if largeSets is true.
func serveQueue(tx *world.Tx, x *poolIndex, largeSets bool) (more bool) {
	var passed *place
	for done := 0; ; {
		p := after(x.servable, passed)
		if p == nil {
			return false
		}
		all, edits := p.waiter.assignments(), len(tx.Log())
		large := needsOwnStep(all)
		if stepIsFull(tx, done) || large && largeSets && edits > 0 {
			return true
		}
		if done++; (largeSets || !large) && (!tx.Full || !addsMuch(all)) {
			tx.NeedCurrent()
			done += len(all) - 1
			serve(tx, all)
			x.resettle(tx)
		}
		if len(tx.Log()) == edits {
			passed = p
		}
	}
}

// serve makes a waiter's assignments, unless it has to end or repair one of its claims instead.
func serve(tx *world.Tx, all []assignment) {
	for _, a := range all {
		if overdue(tx, a.claim) || holdsMember(tx.World, a.claim) {
			syncClaim(tx, world.KeyOf(a.claim))
			return
		}
	}
	for _, a := range all {
		assign(tx, a.claim, a.member)
	}
}
