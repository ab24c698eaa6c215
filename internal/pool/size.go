package pool

import (
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 5 * time.Minute
)

// backoff counts at most one failure, or one success, among the members made since the last failure.
func backoff(tx *world.Tx, pool *api.Pool) *api.CreationBackoff {
	x := indexOf(tx.World, pool.Name)
	var last api.CreationBackoff
	if pool.Status.Backoff != nil {
		last = *pool.Status.Backoff
	}
	if last.Failures > 0 && x.newestWorking > last.Sequence {
		return &api.CreationBackoff{Until: *tx.Stamp(), Sequence: last.Sequence}
	}
	if newest, _ := x.brokenBeforeUse.Max(); newest <= last.Sequence {
		return pool.Status.Backoff
	}
	delay := min(firstBackoff<<min(max(last.Failures, 0), 16), maxBackoff)
	return &api.CreationBackoff{
		Failures: last.Failures + 1, Until: metav1.NewTime(tx.Stamp().Add(delay)), Sequence: tx.Sequence(),
	}
}

// countFailure brings a pool's backoff up to date, for a Broken member that may go before the pool's next sync.
func countFailure(tx *world.Tx, pool *api.Pool) {
	next := *pool
	if next.Status.Backoff = backoff(tx, pool); next.Status.Backoff != pool.Status.Backoff {
		tx.Put(&next)
	}
}

func backingOff(tx *world.Tx, pool *api.Pool) bool {
	return failing(pool) && tx.Now.Before(pool.Status.Backoff.Until.Time)
}

// resize creates or trims some spare members, and says what keeps the pool from its size.
// It trims none that is offered.
func resize(tx *world.Tx, pool *api.Pool, offers []offer) *world.Problem {
	missing := 0
	if pool.Spec.Size != nil {
		x, wanted := orderedFor(tx.World, pool), demand(tx.World, pool)
		aside := x.setAside(offers)
		missing = int(*pool.Spec.Size) + wanted - (int(x.spare) - aside)
		spares := newTrimmer(x, pool, offers)
		if replaces(pool) && pool.DeletionTimestamp == nil {
			missing = rollOut(tx, spares, missing)
		}
		// Free members that suit no waiting claim count as spares, but must not keep those claims waiting for ever.
		offered := len(spares.kept)
		starved := pool.Spec.BindingMode != api.BindWaitForHost && wanted > offered-aside &&
			int(x.ready())-offered > int(*pool.Spec.Size) && !spares.keepOneCurrent()
		if starved && room(tx.World, pool) <= 0 && x.terminating == 0 {
			missing = min(missing, -1)
		}
		if spares.trim(tx, -missing); starved {
			missing = max(missing, 1)
		}
	}
	switch {
	case pool.DeletionTimestamp != nil:
		return &world.Problem{Reason: "Terminating", Message: poolStays}
	case missing <= 0:
		return nil
	}
	if trouble := cannotCreate(tx, pool); trouble != nil {
		return trouble
	}
	for made, wanted := 0, min(missing, room(tx.World, pool)); made < wanted && !stepIsFull(tx, made); made++ {
		tx.Put(fromTemplate(tx, pool))
	}
	return nil
}

func cannotCreate(tx *world.Tx, pool *api.Pool) *world.Problem {
	switch {
	case room(tx.World, pool) <= 0:
		return &world.Problem{
			Reason:  reasonMaxSize,
			Message: fmt.Sprintf("the pool is short of spare members, but has reached its maxSize of %d", *pool.Spec.MaxSize),
		}
	case backingOff(tx, pool):
		return &world.Problem{
			Reason: "BackingOff",
			Message: "new members keep breaking, so the next are created at " +
				pool.Status.Backoff.Until.UTC().Format(time.RFC3339),
		}
	}
	return nil
}

const reasonMaxSize = "MaxSizeReached"

// demand counts the waiting claims that a member made from the template would satisfy, within their namespaces' limits.
func demand(w *world.World, pool *api.Pool) int {
	Constraint.In(w).judgeShapes(w)
	total, byNamespace := 0, map[string]int{}
	for _, q := range indexOf(w, pool.Name).groups {
		wanted := q.demand
		if n, found := q.satisfiable.Min(); found && len(n.shape.needs) > 1 {
			wanted = min(wanted, allowedWaiters(w, n.shape)*len(n.wants))
		}
		byNamespace[q.namespace] += wanted
	}
	for namespace, wanted := range byNamespace {
		total += min(wanted, allowance(w, pool, namespace))
	}
	return total
}

// setAside counts the spares that are kept for claims that add nothing to the demand.
func (x *poolIndex) setAside(offers []offer) (count int) {
	for _, o := range offers {
		for i, member := range o.members {
			if member != nil && !member.Spec.Unschedulable && !x.templateSuits(o.need.wants[i]) {
				count++
			}
		}
	}
	return count
}

// trimmer picks among the spare members that the server made, beginning with those that a claim would get last.
type trimmer struct {
	x    *poolIndex
	pool *api.Pool
	hash string
	kept map[*api.Member]bool
}

func newTrimmer(x *poolIndex, pool *api.Pool, offers []offer) trimmer {
	return trimmer{x: x, pool: pool, hash: templateHash(pool), kept: keptBy(offers)}
}

// keptBy has the spares that are offered to waiting claims.
func keptBy(offers []offer) map[*api.Member]bool {
	kept := map[*api.Member]bool{}
	for _, o := range offers {
		for _, member := range o.members {
			if member != nil && !member.Spec.Unschedulable {
				kept[member] = true
			}
		}
	}
	return kept
}

// keepOneCurrent saves one more spare of the present template from trimming, and reports whether there is one.
func (t trimmer) keepOneCurrent() bool {
	current := t.last(1, false)
	for _, it := range current {
		t.kept[it.member] = true
	}
	return len(current) > 0
}

func (t trimmer) outdated(n int) []*spareMember { return t.last(n, true) }

func (t trimmer) last(n int, old bool) []*spareMember {
	var found []*spareMember
	for hash, tree := range t.x.trimmable {
		if hash != "" && old == (hash == t.hash) {
			continue
		}
		enough := len(found) + n
		tree.Descend(func(it *spareMember) bool {
			if len(found) < enough && !t.kept[it.member] && outdated(it.member, t.pool, t.hash) == old {
				found = append(found, it)
			}
			return len(found) < enough
		})
	}
	slices.SortFunc(found, func(a, b *spareMember) int { return b.compare(a) })
	return found[:min(len(found), n)]
}

// trim removes up to n of them, the outdated ones first.
func (t trimmer) trim(tx *world.Tx, n int) {
	if n = min(n, stepObjects); n <= 0 {
		return
	}
	surplus := t.outdated(n)
	for removed, it := range append(surplus, t.last(n-len(surplus), false)...) {
		if stepIsFull(tx, removed) {
			return
		}
		tx.NeedCurrent()
		world.Remove(tx, it.member)
	}
}

// room is how many more members the server may create.
func room(w *world.World, pool *api.Pool) int {
	if pool.Spec.MaxSize == nil {
		return math.MaxInt
	}
	return int(*pool.Spec.MaxSize) - len(indexOf(w, pool.Name).members)
}
