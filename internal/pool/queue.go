package pool

import (
	"math"
	"slices"

	"berth.dev/berth/internal/world"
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

// offerBook has the offers of each pool that a decision has asked. They stay true while only they are acted on.
type offerBook struct {
	tx     *world.Tx
	byPool map[string]map[*waiter]offer
}

func newOfferBook(tx *world.Tx) offerBook { return offerBook{tx, map[string]map[*waiter]offer{}} }

func (b offerBook) enter(pool string, offers []offer) {
	b.byPool[pool] = make(map[*waiter]offer, len(offers))
	for _, o := range offers {
		b.byPool[pool][o.waiter] = o
	}
}

// offerTo returns what a pool, which must exist, keeps for a waiter.
func (b offerBook) offerTo(w *waiter, pool string) (offer, bool) {
	if b.byPool[pool] == nil {
		b.enter(pool, offersOf(b.tx.World, b.tx.Pool(pool), math.MaxInt))
	}
	o, made := b.byPool[pool][w]
	return o, made
}

// heldBack reports whether a pool keeps nothing for a set because those before it use up another pool's limit.
func (b offerBook) heldBack(w *waiter, pool string) bool {
	for _, o := range b.byPool[pool] {
		if o.heldBack && o.need.shape.group == w.shape.group && !w.before(o.waiter) {
			return true
		}
	}
	return false
}

// assignments has a member for each claim of a waiter, or is nil.
func (b offerBook) assignments(w *waiter) []assignment {
	var all []assignment
	for _, n := range w.shape.needs {
		o, made := b.offerTo(w, n.pool)
		if !made || !o.complete() {
			return nil
		}
		for i, claim := range o.claims {
			all = append(all, assignment{claim, o.members[i]})
		}
	}
	return all
}

// servable lists the next waiters of a pool that can have all their members, and every offer that the pool makes.
func servable(tx *world.Tx, pool *api.Pool) (ready [][]assignment, offers []offer) {
	if offers = offersOf(tx.World, pool, stepObjects+1); offers == nil {
		return nil, nil
	}
	book := newOfferBook(tx)
	book.enter(pool.Name, offers)
	for _, o := range offers {
		if !o.complete() {
			continue
		}
		if all := book.assignments(o.waiter); all != nil {
			ready = append(ready, all)
		}
	}
	return ready, offers
}

// serveQueue does one step of giving free members to a pool's waiters. It returns the offers that are left, which
// are not all of them if there is more to do. A set that needs a step of its own gets one only if largeSets is true.
func serveQueue(tx *world.Tx, pool *api.Pool, largeSets bool) (left []offer, more bool) {
	if pool == nil {
		return nil, false
	}
	for served := 0; ; {
		ready, offers := servable(tx, pool)
		edits := len(tx.Log())
		for _, all := range ready {
			large := needsOwnStep(all)
			if large && !largeSets {
				continue
			}
			if stepIsFull(tx, served) || large && len(tx.Log()) > 0 {
				return offers, true
			}
			tx.NeedCurrent()
			served += len(all)
			if !serve(tx, all) {
				break
			}
		}
		if len(tx.Log()) == edits {
			return offers, false
		}
	}
}

// serve makes a waiter's assignments. If it has to end or repair a claim instead, other offers may no longer be true.
func serve(tx *world.Tx, all []assignment) (offersStand bool) {
	for _, a := range all {
		if overdue(tx, a.claim) || holdsMember(tx.World, a.claim) {
			edits := len(tx.Log())
			syncClaim(tx, world.KeyOf(a.claim))
			return len(tx.Log()) == edits
		}
	}
	for _, a := range all {
		assign(tx, a.claim, a.member)
	}
	return true
}
