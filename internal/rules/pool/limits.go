package pool

import (
	"math"

	"github.com/google/btree"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// share is a namespace's part of a pool's queue. Its satisfiable waiters are within its limit, in their order, for as
// long as they all fit. The first that does not fit bars the rest, which could otherwise hold it back for ever.
type share struct {
	namespace      string
	places         int
	within, beyond *btree.BTreeG[*place]
	// wanted is how many members those within want.
	wanted int
	// demand is the sum over its places, and counted what the limit leaves of that in the pool's.
	demand, counted int
}

// limitOf is how many members a namespace may hold, and the field that says so. That is empty if there is no limit.
func limitOf(pool *api.Pool, namespace string) (limit int, field string) {
	if pool == nil {
		return math.MaxInt32, ""
	}
	if own, listed := pool.Spec.MaxByNamespace[namespace]; listed {
		return int(own), "maxByNamespace"
	}
	if pool.Spec.MaxPerNamespace == nil {
		return math.MaxInt32, ""
	}
	return int(*pool.Spec.MaxPerNamespace), "maxPerNamespace"
}

// allowance is how many more members a namespace may take.
func (x *poolIndex) allowance(namespace string) int {
	limit, _ := limitOf(x.pool, namespace)
	return max(0, limit-x.held[namespace])
}

func (x *poolIndex) shareOf(namespace string) *share {
	if x.shares[namespace] == nil {
		x.shares[namespace] = &share{namespace: namespace, within: newTree((*place).before), beyond: newTree((*place).before)}
	}
	return x.shares[namespace]
}

func (x *poolIndex) dropShare(s *share) {
	x.demand -= s.counted
	delete(x.shares, s.namespace)
	setIn(x.unbalanced, s, false)
}

// reconsiderShare takes nil too.
func (x *poolIndex) reconsiderShare(s *share) {
	if s != nil {
		setIn(x.unbalanced, s, true)
	}
}

// enterPlace puts a place in its share as its shape's verdicts say.
func (x *poolIndex) enterPlace(*world.Tx) bool {
	p, found := x.unentered.DeleteMin()
	if !found {
		return false
	}
	p.leave()
	switch last, anyWithin := p.share.within.Max(); {
	case !p.waiter.shape.satisfiable():
	case anyWithin && p.before(last):
		p.setWithin(true)
	default:
		setIn(p.share.beyond, p, true)
	}
	p.countDemand()
	return true
}

func (p *place) leave() {
	p.setWithin(false)
	setIn(p.share.beyond, p, false)
	p.need.x.reconsiderShare(p.share)
}

// balanceShare moves one place across its namespace's limit.
func (x *poolIndex) balanceShare(*world.Tx) bool {
	s, found := x.unbalanced.Min()
	if !found {
		return false
	}
	allowed := x.allowance(s.namespace)
	switch next, anyBeyond := s.beyond.Min(); {
	case s.wanted > allowed:
		last, _ := s.within.Max()
		last.setWithin(false)
	case anyBeyond && s.wanted+len(next.need.asks) <= allowed:
		next.setWithin(true)
	default:
		x.count(s)
		setIn(x.unbalanced, s, false)
	}
	return true
}

func (x *poolIndex) count(s *share) {
	x.demand -= s.counted
	s.counted = min(s.demand, x.allowance(s.namespace))
	x.demand += s.counted
}

// setWithin also lets the waiter have members, or takes them away: it needs room in the limits of all its pools.
func (p *place) setWithin(within bool) {
	if p.within == within {
		return
	}
	p.within = within
	setIn(p.share.within, p, within)
	setIn(p.share.beyond, p, !within)
	if within {
		p.share.wanted += len(p.need.asks)
	} else {
		p.share.wanted -= len(p.need.asks)
	}
	w := p.waiter
	wasBarred := w.barred > 0
	if count(&w.barred, !within); wasBarred == (w.barred > 0) {
		return
	}
	for _, each := range w.places {
		each.keep(nil)
		setIn(each.need.x.unpicked, each, within)
		each.countDemand()
	}
}

// countDemand includes a lone claim that is not satisfiable, for which the pool may make room.
func (p *place) countDemand() {
	if p.waiter.barred == 0 || p.waiter.shape.size == 1 && p.need.shortage != noShortage {
		p.setDemand(p.need.fromTemplate)
	} else {
		p.setDemand(0)
	}
}

func (p *place) setDemand(demand int) {
	p.share.demand += demand - p.demand
	p.demand = demand
	p.need.x.count(p.share)
}
