package pool

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// waiter has one place in the queue: it is a waiting claim, or all the claims of a waiting set.
// All pools put waiters in the same order, which is why no two sets wait for each other.
type waiter struct {
	claims   []*api.Claim
	priority int32
	shape    *shape // nil while a set is incomplete
}

func (a *waiter) before(b *waiter) bool {
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	return compareAge(a.claims[0], b.claims[0]) < 0
}

// waiterKey names a set by its sequence too, because its name may be used again.
type waiterKey struct {
	namespace, claim, set string
	sequence              int64
}

func waiterKeyOf(claim *api.Claim) waiterKey {
	if claim.Status.ClaimSet == "" {
		return waiterKey{namespace: claim.Namespace, claim: claim.Name}
	}
	return waiterKey{namespace: claim.Namespace, set: claim.Status.ClaimSet, sequence: claim.Status.Sequence}
}

// shape has the waiters of one namespace that ask for the same things, so that one verdict serves for them all.
type shape struct {
	key       shapeKey
	namespace string
	size      int
	group     groupKey
	waiters   *btree.BTreeG[*waiter]
	first     *waiter
	needs     []*need
	// satisfiable is false if its pools could never serve it as they are. No walk of a queue then meets it.
	satisfiable bool
}

type shapeKey [sha256.Size]byte

func shapeKeyOf(claims []*api.Claim) shapeKey {
	type asked struct {
		Namespace, Pool, Member string
		Requests                corev1.ResourceList
		Selectors               []metav1.LabelSelector
	}
	all := make([]asked, len(claims))
	for i, c := range claims {
		all[i] = asked{c.Namespace, c.Spec.Pool, c.Spec.Member, c.Spec.Requests, c.Spec.Selectors}
	}
	text, _ := json.Marshal(all) // These types always encode.
	return sha256.Sum256(text)
}

// need is what a shape asks of one pool.
type need struct {
	shape *shape
	pool  string
	// wants are those of a waiter's claims, from the position offset on.
	wants  []want
	offset int
	// shortage says why the pool could never satisfy it, and demand how many new members each waiter would take.
	shortage shortage
	demand   int
	// settledAt is the like of its group's, for a group that no walk gets to the end of.
	settledAt int64
}

func (n *need) before(other *need) bool { return n.shape.first.before(other.shape.first) }

func (n *need) claimsOf(w *waiter) []*api.Claim { return w.claims[n.offset:][:len(n.wants)] }

// queueIndex is a pool's queue.
type queueIndex struct {
	needs  map[*need]struct{}
	groups map[groupKey]*group
	// naming has the needs by the members that they name.
	naming world.MultiMap[string, *need]
	// partners counts, for each other pool, the shapes that need both.
	partners  world.Counts[string]
	shortages world.Counts[shortage]
	// largest is at least the most members that a need wants.
	largest int
}

func newQueueIndex() queueIndex {
	return queueIndex{
		needs: map[*need]struct{}{}, groups: map[groupKey]*group{}, naming: world.MultiMap[string, *need]{},
		partners: world.Counts[string]{}, shortages: world.Counts[shortage]{},
	}
}

// groupKey is a namespace and, for sets that span pools, how many members they want of each.
type groupKey struct{ namespace, counts string }

// group is the part of a queue that the same limits hold back, so that it is passed over at once while they do.
type group struct {
	namespace string
	// satisfiable has the needs of satisfiable shapes, in the order of their first waiters. One that is not also in
	// unsettled suits no free member that was already free at settledAt, by the pool's clock.
	satisfiable, unsettled *btree.BTreeG[*need]
	settledAt              int64
	needs                  int32
	demand                 int
}

// accountWaiting keeps a waiter in the queues of its pools while all its claims wait.
func (p *pools) accountWaiting(claim *api.Claim, present bool) {
	key := waiterKeyOf(claim)
	w := p.waiters[key]
	if w == nil {
		w = &waiter{}
	}
	if w.shape != nil {
		p.dequeue(w)
	}
	at, _ := slices.BinarySearchFunc(w.claims, claim, func(a, b *api.Claim) int {
		return cmp.Or(cmp.Compare(a.Spec.Pool, b.Spec.Pool), cmp.Compare(a.Name, b.Name))
	})
	if present {
		w.claims = slices.Insert(w.claims, at, claim)
	} else {
		w.claims = slices.Delete(w.claims, at, at+1)
	}
	setInMap(p.waiters, key, w, len(w.claims) > 0)
	if len(w.claims) == max(1, int(claim.Status.ClaimSetSize)) {
		p.enqueue(w)
	}
}

func (p *pools) enqueue(w *waiter) {
	w.priority = w.claims[0].Spec.Priority
	for _, claim := range w.claims {
		w.priority = min(w.priority, claim.Spec.Priority)
	}
	key := shapeKeyOf(w.claims)
	if w.shape = p.shapes[key]; w.shape == nil {
		w.shape = newShape(key, w.claims)
		p.accountShape(w.shape, true)
	}
	p.changeShape(w.shape, func() { w.shape.waiters.ReplaceOrInsert(w) })
}

func (p *pools) dequeue(w *waiter) {
	p.changeShape(w.shape, func() { w.shape.waiters.Delete(w) })
	if w.shape.first == nil {
		p.accountShape(w.shape, false)
	}
	w.shape = nil
}

// newShape expects claims in the order of their pools.
func newShape(key shapeKey, claims []*api.Claim) *shape {
	s := &shape{key: key, namespace: claims[0].Namespace, size: len(claims), waiters: newTree((*waiter).before)}
	for i, claim := range claims {
		if i == 0 || claim.Spec.Pool != claims[i-1].Spec.Pool {
			s.needs = append(s.needs, &need{shape: s, pool: claim.Spec.Pool, offset: i})
		}
		n := s.needs[len(s.needs)-1]
		n.wants = append(n.wants, wantOf(claim))
	}
	if s.group.namespace = s.namespace; len(s.needs) > 1 {
		for _, n := range s.needs {
			s.group.counts += fmt.Sprintln(n.pool, len(n.wants))
		}
	}
	return s
}

func (p *pools) accountShape(s *shape, present bool) {
	setInMap(p.shapes, s.key, s, present)
	setInMap(p.unjudged, s, struct{}{}, present)
	for _, n := range s.needs {
		x := p.byName[n.pool]
		setInMap(x.needs, n, struct{}{}, present)
		x.largest = max(x.largest, len(n.wants))
		for _, w := range n.wants {
			if w.member != "" {
				x.naming.Set(w.member, n, present)
			}
		}
		for _, other := range s.needs {
			if other != n {
				x.partners.Count(other.pool, present)
			}
		}
		q := x.groups[s.group]
		if q == nil {
			q = &group{namespace: s.namespace, satisfiable: newTree((*need).before), unsettled: newTree((*need).before)}
		}
		count(&q.needs, present)
		setInMap(x.groups, s.group, q, q.needs > 0)
	}
}

// changeShape takes a shape out of all that is ordered or summed by it, for the time of a change.
func (p *pools) changeShape(s *shape, change func()) {
	p.listShape(s, false)
	change()
	s.first, _ = s.waiters.Min()
	p.listShape(s, true)
}

func (p *pools) listShape(s *shape, present bool) {
	if s.first == nil {
		return
	}
	for _, n := range s.needs {
		x := p.byName[n.pool]
		q := x.groups[s.group]
		x.shortages.Count(n.shortage, present)
		if present {
			q.demand += n.demand * s.waiters.Len()
		} else {
			q.demand -= n.demand * s.waiters.Len()
		}
		if s.satisfiable {
			setIn(q.satisfiable, n, present)
			setIn(q.unsettled, n, present)
		}
	}
}
