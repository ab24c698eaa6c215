package pool

import (
	"cmp"
	"slices"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A pool keeps free members for its waiters, in their order. Once it is settled, no place could get a member for one
// more of its claims from those that are open or are kept for later places.
//
// A place at the front also has the best such members. Further back, it does not trade those that it has for better
// ones: each trade frees a member for the next place, so one release would go through the whole queue.

// front is how many keepers trade for better members, and how many of the last they may take those from.
const front = 16

// offer is what a pool keeps for a place.
type offer struct {
	// members has one for each of its claims, or nil for a claim that has none yet. It is nil for a place that is barred.
	members []*entry
	// lacks has the asks for which one more member would complete one more claim, perhaps by a swap among its claims.
	lacks    []*ask
	complete bool
	aside    int
}

func (p *place) keeps() bool {
	return slices.ContainsFunc(p.members, func(e *entry) bool { return e != nil })
}

// offer tells the queue of a member that has become free, or that a place, if one is given, has let go.
func (x *poolIndex) offer(e *entry, by *place) {
	setBit(x.unoffered, e.slot, len(x.lacked) > 0)
	seen := 0
	x.keepers.Ascend(func(p *place) bool {
		suits := func(a *ask) bool { return a.suits(e.member) }
		if (by == nil || by.before(p)) && slices.ContainsFunc(p.need.asks, suits) {
			setIn(x.unpicked, p, true)
		}
		seen++
		return seen < front
	})
}

// withdraw takes a member from its keeper, who has to pick again.
func (x *poolIndex) withdraw(e *entry) {
	x.unoffered.Remove(e.slot)
	x.takeBack(e)
}

func (x *poolIndex) takeBack(e *entry) {
	if p := e.keeper; p != nil {
		p.members[slices.Index(p.members, e)] = nil
		x.setKeeper(e, nil)
		setIn(x.unpicked, p, true)
	}
}

// makeOffer lets the first place pick whose members may have changed. If there is none, it finds one for a member.
func (x *poolIndex) makeOffer(tx *world.Tx) bool {
	if p, found := x.unpicked.DeleteMin(); found {
		if x.pool.Spec.BindingMode != api.BindWaitForHost {
			p.keep(x.pick(tx, p))
		}
		return true
	}
	if x.unoffered.IsEmpty() {
		return false
	}
	e := x.slots[x.unoffered.Minimum()]
	if p := x.firstLacking(tx, e); p != nil {
		setIn(x.unpicked, p, true)
	} else {
		x.unoffered.Remove(e.slot)
	}
	return true
}

// pick finds a member each for as many of a place's claims as possible. The others get nil. It changes nothing.
func (x *poolIndex) pick(tx *world.Tx, p *place) []*entry {
	asks, keeps := p.need.asks, p.keeps()
	matching := constraint.NewMatching(perWant(asks, func(a *ask) []*entry {
		if !keeps && a.first != nil && a.first.before(p) {
			return nil // An earlier place has looked in vain, and gets whatever has become free since.
		}
		return x.choicesOf(tx, p, a)
	}))
	matching.ServeAll()
	tx.Spend(len(asks) * (pieceCost + len(asks)))
	return matching.Given
}

// choicesOf lists the best members that a place could have for an ask, as many as it has claims.
func (x *poolIndex) choicesOf(tx *world.Tx, p *place, a *ask) []*entry {
	limit := len(p.need.asks)
	choices := x.choose(tx, a.want, nil, limit)
	open := len(choices)
	for _, e := range p.members {
		if tx.Spend(a.matchCost()); e != nil && a.suits(e.member) {
			choices = append(choices, e)
		}
	}
	if choices = append(choices, x.keptAfter(tx, p, a, limit+front)...); len(choices) == open {
		return choices
	}
	preference := make(map[*entry]int, len(choices))
	for _, e := range choices {
		tx.Spend(a.matchCost())
		preference[e] = a.preference(e.member.Labels)
	}
	slices.SortFunc(choices, func(e, f *entry) int {
		return cmp.Or(cmp.Compare(preference[e], preference[f]), e.rank.compare(&f.rank))
	})
	return choices[:min(len(choices), limit)]
}

// keptAfter lists members that suit an ask and are kept for places after p. Once it has enough, it stops. It begins
// with the last place, so that few others have to pick again.
func (x *poolIndex) keptAfter(tx *world.Tx, p *place, a *ask, enough int) (found []*entry) {
	if last, anyKeeper := x.keepers.Max(); !anyKeeper || !p.before(last) {
		return nil
	}
	consider := func(e *entry) {
		if tx.Spend(1 + len(a.least)); e.keeper != nil && p.before(e.keeper) && a.coveredBy(e.member.Spec.Capacity) {
			found = append(found, e)
		}
	}
	if a.member != "" {
		if e := x.members[a.member]; e != nil && a.suits(e.member) {
			consider(e)
		}
		return found
	}
	selected := x.selectedBy(tx, a.want, x.kept)
	if selected.GetCardinality() <= uint64(enough) {
		selected.Iterate(func(slot uint32) bool { consider(x.slots[slot]); return true })
		return found
	}
	x.keepers.Descend(func(later *place) bool {
		for _, e := range later.members {
			if tx.Spend(1); e != nil && selected.Contains(e.slot) {
				consider(e)
			}
		}
		return len(found) < enough && p.before(later)
	})
	return found
}

// keep replaces what is kept for a place. With nil, it no longer waits for members either.
func (p *place) keep(members []*entry) {
	x, old := p.need.x, p.offer
	if members == nil && old.members == nil {
		return
	}
	for _, e := range members {
		if e != nil && e.keeper != p {
			x.takeBack(e)
			x.setKeeper(e, p)
		}
	}
	p.offer = x.offerOf(p.need.asks, members)
	for _, a := range old.lacks {
		if !slices.Contains(p.lacks, a) {
			x.setLacking(a, p, false)
		}
	}
	for _, a := range p.lacks {
		x.setLacking(a, p, true)
	}
	x.aside += p.aside - old.aside
	setIn(x.keepers, p, p.keeps())
	for _, e := range old.members {
		if e != nil && !slices.Contains(members, e) {
			x.setKeeper(e, nil)
			x.offer(e, p)
		}
	}
	if w := p.waiter; p.complete != old.complete {
		count(&w.incomplete, !p.complete)
		for _, each := range w.places {
			setIn(each.need.x.servable, each, w.incomplete == 0)
		}
	}
}

func (x *poolIndex) offerOf(asks []*ask, members []*entry) offer {
	o := offer{members: members, complete: members != nil && !slices.Contains(members, nil)}
	lack := func(a *ask) {
		if !slices.Contains(o.lacks, a) {
			o.lacks = append(o.lacks, a)
		}
	}
	for i, e := range members {
		if e == nil {
			lack(asks[i])
		} else if !e.member.Spec.Unschedulable && !x.templateSuits(asks[i].want) {
			o.aside++
		}
	}
	// A claim that has a member could pass it on to one that lacks one, if it got another itself.
	for next := 0; next < len(o.lacks); next++ { //nolint:intrange // The loop adds to o.lacks.
		for i, e := range members {
			if e != nil && o.lacks[next].suits(e.member) {
				lack(asks[i])
			}
		}
	}
	return o
}
