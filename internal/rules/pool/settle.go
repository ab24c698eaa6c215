package pool

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/btree"

	"berth.dev/berth/internal/rules/world"
)

// queueIndex is a pool's queue. It answers three questions about each waiter, and each answer rests on those before:
//
//  1. Could its pools ever satisfy it (supply.go)?
//  2. Does its namespace's limit leave room for it (limits.go)?
//  3. Which free members does the pool keep for it (offers.go)?
//
// The answers are kept from one decision to the next, so that a claim or a release costs the same however long the
// queue is. A change to an object only lists those that it may outdate, and settle brings them up to date, in pieces.
// That work is never lost, also when the decision that did it is rolled back.
type queueIndex struct {
	needs map[*need]struct{}
	asks  map[askKey]*ask
	// anchored has the asks by their anchors, and lacked those of them that a place lacks a member for.
	anchored world.MultiMap[facet, *ask]
	lacked   map[facet]*btree.BTreeG[*ask]
	// partners counts, for each other pool, the shapes that need both.
	partners world.Counts[*poolIndex]

	shortages world.Counts[shortage]
	// onTemplate has the needs whose verdict rests on how many members the pool could make, which was makeableThen.
	onTemplate   map[*need]struct{}
	makeableThen int
	// judgements spreads the needs over the members that they rest on.
	judgements uint64

	shares map[string]*share
	// demand counts the waiting claims that a member made from the template would satisfy, within their limits.
	demand int

	// keepers has the places that members are kept for, and servable those whose waiter has all its members.
	keepers, servable *btree.BTreeG[*place]
	// aside counts the schedulable members that are kept for claims that add nothing to the demand.
	aside int

	// The work that is left, in the order in which it is done.
	newSupply  *roaring.Bitmap
	unjudged   *btree.BTreeG[*need]
	unentered  *btree.BTreeG[*place]
	unbalanced *btree.BTreeG[*share]
	unpicked   *btree.BTreeG[*place]
	unoffered  *roaring.Bitmap
}

func newQueueIndex() queueIndex {
	return queueIndex{
		needs: map[*need]struct{}{}, asks: map[askKey]*ask{}, anchored: world.MultiMap[facet, *ask]{},
		lacked: map[facet]*btree.BTreeG[*ask]{}, partners: world.Counts[*poolIndex]{},
		shortages: world.Counts[shortage]{}, onTemplate: map[*need]struct{}{}, shares: map[string]*share{},
		keepers: newTree((*place).before), servable: newTree((*place).before),
		newSupply: roaring.New(), unjudged: newTree((*need).before), unentered: newTree((*place).before),
		unbalanced: newTree(func(a, b *share) bool { return a.namespace < b.namespace }),
		unpicked:   newTree((*place).before), unoffered: roaring.New(),
	}
}

// reconsiderAll has every waiter judged and entered afresh.
func (x *poolIndex) reconsiderAll() {
	for n := range x.needs {
		n.judged = false
		setIn(x.unjudged, n, true)
	}
}

// pieceCost is the steps that any piece of settling takes, besides its searches.
const pieceCost = 50

// stage does one piece of its work, and reports whether there was any. None makes work for an earlier one.
type stage func(*poolIndex, *world.Tx) bool

var stages = [...]stage{
	(*poolIndex).noteSupply, (*poolIndex).judgeNeed, (*poolIndex).enterPlace, (*poolIndex).balanceShare,
	(*poolIndex).makeOffer,
}

// settle works on the queue, and on those that sets link to it, until the decision has had its slice.
// It reports whether they are up to date.
func (x *poolIndex) settle(tx *world.Tx) bool { return x.work(tx, stages[:], world.Slice) }

// resettle is for after the decision's own edits to a queue that was settled. They leave little work, which would be
// lost if the decision yielded.
func (x *poolIndex) resettle(tx *world.Tx) { x.work(tx, stages[:], math.MaxInt) }

// takeTurn is resettle for a waiter that has just joined, but only as far as its own members. Those whom it takes them
// from may take from others in turn, all down the queue.
func (w *waiter) takeTurn(tx *world.Tx) {
	x := w.places[0].need.x
	x.work(tx, stages[:len(stages)-1], math.MaxInt)
	for _, p := range w.places {
		for p.need.x.unpicked.Has(p) {
			p.need.x.makeOffer(tx)
		}
	}
	x.settle(tx)
}

func (x *poolIndex) work(tx *world.Tx, stages []stage, steps int) bool {
	if len(x.needs) == 0 {
		return true
	}
	linked := []*poolIndex{x}
	for i := 0; i < len(linked); i++ {
		for partner := range linked[i].partners {
			if !slices.Contains(linked, partner) {
				linked = append(linked, partner)
			}
		}
	}
	for _, stage := range stages {
		for _, each := range linked {
			for stage(each, tx) {
				if tx.Spend(pieceCost); tx.Steps() >= steps {
					return false
				}
			}
		}
	}
	return true
}

// caughtUp settles the queue of a pool, or yields and returns false.
func caughtUp(tx *world.Tx, pool string) bool {
	settled := indexOf(tx.World, pool).settle(tx)
	if !settled {
		tx.Yield()
	}
	return settled
}
