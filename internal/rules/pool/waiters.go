package pool

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// waiter has one position in the queue: it is a waiting claim, or all the claims of a waiting set.
// All pools put waiters in the same order, which is why no two sets wait for each other.
type waiter struct {
	// claims are in the order of their pools.
	claims []*api.Claim

	// The rest is set while all the claims of its set wait. oldest is claims[0] as it was then.
	priority int32
	oldest   *api.Claim
	shape    *shape
	places   []*place
	// barred counts its places that are not within their namespace's limit, and incomplete those that lack a member.
	barred, incomplete int32
}

func (w *waiter) before(other *waiter) bool {
	if w.priority != other.priority {
		return w.priority > other.priority
	}
	return compareAge(w.oldest, other.oldest) < 0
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
	waiters   map[*waiter]struct{}
	needs     []*need
}

type shapeKey struct {
	namespace string
	asks      [sha256.Size]byte
}

// satisfiable is false if its pools could never serve it as they are. It then keeps nothing from anybody.
func (s *shape) satisfiable() bool {
	return !slices.ContainsFunc(s.needs, func(n *need) bool { return n.shortage != noShortage })
}

// need is what a shape asks of one pool.
type need struct {
	shape *shape
	x     *poolIndex
	// asks are those of a waiter's claims, from the position offset on.
	asks   []*ask
	offset int
	verdict
	// judged is false if its waiters must enter the queue afresh, whatever the next verdict.
	judged bool
}

func (n *need) before(other *need) bool {
	a, b := &n.shape.key, &other.shape.key
	return cmp.Or(bytes.Compare(a.asks[:], b.asks[:]), cmp.Compare(a.namespace, b.namespace)) < 0
}

// place is a waiter in the queue of one of its pools.
type place struct {
	waiter *waiter
	need   *need
	share  *share
	// within is true if the waiter is satisfiable, and its namespace's limit has room for it after those before it.
	within bool
	// demand is how many new members it would take.
	demand int
	offer
}

func (p *place) before(other *place) bool { return p.waiter.before(other.waiter) }

func (p *place) claims() []*api.Claim { return p.waiter.claims[p.need.offset:][:len(p.need.asks)] }

func (w *waiter) positionOf(claim *api.Claim) int {
	at, _ := slices.BinarySearchFunc(w.claims, claim, func(a, b *api.Claim) int {
		return cmp.Or(cmp.Compare(a.Spec.Pool, b.Spec.Pool), cmp.Compare(a.Name, b.Name))
	})
	return at
}

// keepPlace takes a change to a claim that goes on waiting for the same thing, and reports whether it is one.
func (p *pools) keepPlace(old, current *api.Claim) bool {
	if old == nil || current == nil || !waits(old) || !waits(current) || compareAge(old, current) != 0 ||
		waiterKeyOf(old) != waiterKeyOf(current) || old.Status.ClaimSetSize != current.Status.ClaimSetSize ||
		!equality.Semantic.DeepEqual(&old.Spec, &current.Spec) {
		return false
	}
	w := p.waiters[waiterKeyOf(old)]
	w.claims[w.positionOf(old)] = current
	p.byName[current.Spec.Pool].waiting.ReplaceOrInsert(current)
	return true
}

// accountWaiting keeps a waiter in the queues of its pools while all its claims wait.
func (p *pools) accountWaiting(claim *api.Claim, present bool) {
	key := waiterKeyOf(claim)
	w := cmp.Or(p.waiters[key], &waiter{})
	if w.shape != nil {
		p.dequeue(w)
	}
	if at := w.positionOf(claim); present {
		w.claims = slices.Insert(w.claims, at, claim)
	} else {
		w.claims = slices.Delete(w.claims, at, at+1)
	}
	world.SetIn(p.waiters, key, w, len(w.claims) > 0)
	if len(w.claims) == max(1, int(claim.Status.ClaimSetSize)) {
		p.enqueue(w)
	}
}

func (p *pools) enqueue(w *waiter) {
	w.priority, w.oldest = w.claims[0].Spec.Priority, w.claims[0]
	for _, claim := range w.claims {
		w.priority = min(w.priority, claim.Spec.Priority)
	}
	w.shape = p.shapeOf(w.claims)
	w.shape.waiters[w] = struct{}{}
	w.barred, w.incomplete = int32(len(w.shape.needs)), int32(len(w.shape.needs))
	for _, n := range w.shape.needs {
		at := &place{waiter: w, need: n, share: n.x.shareOf(w.shape.namespace)}
		at.share.places++
		w.places = append(w.places, at)
		setIn(n.x.unentered, at, true)
	}
}

func (p *pools) dequeue(w *waiter) {
	for _, at := range w.places {
		at.leave()
	}
	for _, at := range w.places {
		at.setDemand(0)
		setIn(at.need.x.unentered, at, false)
		if at.share.places--; at.share.places == 0 {
			at.need.x.dropShare(at.share)
		}
	}
	if delete(w.shape.waiters, w); len(w.shape.waiters) == 0 {
		p.accountShape(w.shape, false)
	}
	w.shape, w.places = nil, nil
}

func (p *pools) shapeOf(claims []*api.Claim) *shape {
	asks, all := make([]askKey, len(claims)), sha256.New()
	for i, claim := range claims {
		asks[i] = askKeyOf(claim)
		all.Write(asks[i][:])
	}
	key := shapeKey{claims[0].Namespace, [sha256.Size]byte(all.Sum(nil))}
	if known := p.shapes[key]; known != nil {
		return known
	}
	s := &shape{key: key, namespace: key.namespace, size: len(claims), waiters: map[*waiter]struct{}{}}
	for i, claim := range claims {
		if i == 0 || claim.Spec.Pool != claims[i-1].Spec.Pool {
			s.needs = append(s.needs, &need{shape: s, x: p.byName[claim.Spec.Pool], offset: i})
		}
		n := s.needs[len(s.needs)-1]
		n.asks = append(n.asks, n.x.askFor(asks[i], claim))
	}
	p.accountShape(s, true)
	return s
}

func (p *pools) accountShape(s *shape, present bool) {
	world.SetIn(p.shapes, s.key, s, present)
	for _, n := range s.needs {
		n.setVerdict(verdict{})
		world.SetIn(n.x.needs, n, struct{}{}, present)
		setIn(n.x.unjudged, n, present)
		for _, a := range n.asks {
			if world.SetIn(a.needs, n, struct{}{}, present); len(a.needs) == 0 {
				n.x.dropAsk(a)
			}
		}
		for _, other := range s.needs {
			if other != n {
				n.x.partners.Count(other.x, present)
			}
		}
	}
}
