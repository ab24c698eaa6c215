package pool

import (
	"math"
	"slices"

	"github.com/google/btree"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// offer is what a pool keeps for a waiter: free members, or only a part of its namespace's limit.
type offer struct {
	waiter *waiter
	need   *need
	claims []*api.Claim
	// members has one for each of the claims, or nil for a claim that has none yet.
	members []*api.Member
	// heldBack says that another pool's limit keeps members from this set, and from the rest of its group.
	heldBack bool
}

func (o offer) complete() bool { return !slices.Contains(o.members, nil) }

// offersOf shares a pool's free members out among its waiters, in their order, and stops after enough offers to
// single claims. The result follows from the stored objects alone: what the index remembers only saves work.
func offersOf(w *world.World, pool *api.Pool, enough int) []offer {
	x := orderedFor(w, pool)
	if len(x.needs) == 0 || x.freed.Len() == 0 || pool.Spec.BindingMode == api.BindWaitForHost {
		return nil
	}
	Constraint.In(w).judgeShapes(w)
	k := &queueWalk{
		world: w, pool: pool, x: x, promised: map[share]int{}, stopped: map[*group]bool{},
		turns: newTree(func(a, b turn) bool { return a.waiter.before(b.waiter) }),
	}
	defer k.putBack()
	for _, q := range x.groups {
		k.queueNextNeed(q, nil)
	}
	for x.freed.Len() > 0 && k.singles < enough {
		t, left := k.turns.DeleteMin()
		if !left {
			break
		}
		k.take(t)
	}
	k.settle()
	return k.offers
}

// queueWalk merges a queue's groups. What it offers is out of the index of free members until it ends.
type queueWalk struct {
	world *world.World
	pool  *api.Pool
	x     *poolIndex

	// turns has the next need of each group, and the next waiter of each need that has had an offer.
	turns *btree.BTreeG[turn]
	// promised is how much of each limit the offers take, and stopped has the groups that met a limit.
	promised map[share]int
	stopped  map[*group]bool

	offers  []offer
	singles int
	taken   []*spareMember
}

// share is a namespace's part of a pool.
type share struct{ pool, namespace string }

type turn struct {
	waiter *waiter
	need   *need
	queue  *group
}

func (k *queueWalk) queueNextNeed(q *group, last *need) {
	needs := q.unsettled
	if newest, found := k.x.freed.Max(); found && newest.freedAt > q.settledAt || k.pool.Spec.MaxPerNamespace != nil {
		needs = q.satisfiable
	}
	if n := after(needs, last); n != nil {
		k.turns.ReplaceOrInsert(turn{n.shape.first, n, q})
	}
}

func (k *queueWalk) take(t turn) {
	n, q := t.need, t.queue
	o := offer{waiter: t.waiter, need: n, claims: n.claimsOf(t.waiter), members: make([]*api.Member, len(n.wants))}
	isSet := n.shape.size > 1
	// A waiter keeps its part of the limit, or else its namespace's later claims could hold it back for ever.
	keepsLimit := k.pool.Spec.MaxPerNamespace != nil
	if left := k.left(n); left < len(n.wants) {
		if k.stopped[q] = true; keepsLimit && left > 0 {
			k.keep(o)
		}
		return
	}
	o.heldBack = isSet && slices.ContainsFunc(n.shape.needs, func(n *need) bool { return k.left(n) < len(n.wants) })
	if o.heldBack && !keepsLimit {
		k.stopped[q], k.offers = true, append(k.offers, o)
		return
	}
	got := !o.heldBack && (q.unsettled.Has(n) || k.suitsNewlyFreed(n, q)) && k.reserve(n, o)
	if t.waiter == n.shape.first {
		setIn(q.unsettled, n, got || o.heldBack)
		n.settledAt = k.x.clock
		k.queueNextNeed(q, n)
	}
	if !got && !keepsLimit {
		return
	}
	if k.keep(o); got && !isSet {
		k.singles++
	}
	if next := after(n.shape.waiters, t.waiter); next != nil {
		k.turns.ReplaceOrInsert(turn{next, n, q})
	}
}

// left is how much of its pool's limit a need may still have, after the offers so far.
func (k *queueWalk) left(n *need) int {
	return n.allowance(k.world) - k.promised[share{n.pool, n.shape.namespace}]
}

func (k *queueWalk) keep(o offer) {
	k.offers = append(k.offers, o)
	for _, n := range o.need.shape.needs {
		k.promised[share{n.pool, n.shape.namespace}] += len(n.wants)
	}
}

func (k *queueWalk) suitsNewlyFreed(n *need, q *group) (suits bool) {
	k.x.freed.Descend(func(it *spareMember) bool {
		if it.freedAt <= max(q.settledAt, n.settledAt) {
			return false
		}
		suits = slices.ContainsFunc(n.wants, func(w want) bool { return w.suits(it.member) })
		return !suits
	})
	return suits
}

// reserve finds members for as many of an offer's claims as it can, and reports whether it found any.
func (k *queueWalk) reserve(n *need, o offer) bool {
	before := len(k.taken)
	for i, member := range k.x.match(n.wants) {
		if o.members[i] = member; member != nil {
			it := k.x.spares[member.Name]
			k.x.setFree(it, false)
			k.taken = append(k.taken, it)
		}
	}
	return len(k.taken) > before
}

// settle notes the groups whose needs have all been compared with every member that is still free.
func (k *queueWalk) settle() {
	k.turns.Ascend(func(t turn) bool { k.stopped[t.queue] = true; return true })
	for _, q := range k.x.groups {
		if !k.stopped[q] {
			q.settledAt = k.x.clock
		}
	}
}

// putBack makes the offered members newly freed, because the needs behind them in the queue have not seen them.
func (k *queueWalk) putBack() {
	for _, it := range k.taken {
		k.x.setFree(it, true)
	}
}

// allowance is how many more members of a pool a namespace may take.
func allowance(w *world.World, pool *api.Pool, namespace string) int {
	if pool.Spec.MaxPerNamespace == nil {
		return math.MaxInt32
	}
	return max(0, int(*pool.Spec.MaxPerNamespace)-indexOf(w, pool.Name).held[namespace])
}

func (n *need) allowance(w *world.World) int {
	return allowance(w, world.Get[*api.Pool](w, world.PoolKey(n.pool)), n.shape.namespace)
}

// allowedWaiters is how many more waiters of a satisfiable shape the limits of all its pools allow.
func allowedWaiters(w *world.World, s *shape) int {
	allowed := math.MaxInt32
	for _, n := range s.needs {
		allowed = min(allowed, n.allowance(w)/len(n.wants))
	}
	return allowed
}
