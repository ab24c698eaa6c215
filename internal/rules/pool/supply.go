package pool

import (
	"slices"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A pool's supply is what it could ever give: its usable members, free or not, and those that it could make.

// shortage is why a pool, as it is, could never satisfy a need.
type shortage int

const (
	noShortage shortage = iota
	closedPool          // or gone, or unable to serve a set
	tooManyForNamespace
	tooFewMembers // and the template would not do, or the pool makes none
	noRoom        // for the members that the template would give
)

// ofSupply reports whether another member could end the shortage.
func (s shortage) ofSupply() bool { return s >= tooFewMembers }

// verdict says whether the supply could satisfy a need, and what that rests on.
type verdict struct {
	shortage shortage
	// fromTemplate is how many of its claims a new member would satisfy.
	fromTemplate int
	// members would satisfy it, if need be with new ones: then onTemplate is set. It is also set if more room might help.
	members    []*entry
	onTemplate bool
}

func (n *need) setVerdict(v verdict) {
	n.accountVerdict(false)
	n.verdict = v
	n.accountVerdict(true)
}

func (n *need) accountVerdict(present bool) {
	world.SetIn(n.x.onTemplate, n, struct{}{}, present && n.onTemplate)
	for _, e := range n.members {
		if e.supplies == nil {
			e.supplies = map[*need]struct{}{}
		}
		world.SetIn(e.supplies, n, struct{}{}, present)
	}
	if n.shortage.ofSupply() {
		n.x.shortages.Count(n.shortage, present)
		for _, a := range n.asks {
			count(&a.short, present)
		}
	}
}

// supplyChanged hears that a member has become usable as it now is, or has ceased to be.
func (x *poolIndex) supplyChanged(e *entry, present bool) {
	setBit(x.newSupply, e.slot, present && len(x.shortages) > 0)
	for n := range e.supplies {
		setIn(x.unjudged, n, true)
	}
}

// noteSupply finds the needs whose verdict may change with one new member, or with the room that the pool has.
func (x *poolIndex) noteSupply(tx *world.Tx) bool {
	if makeable := x.makeable(); makeable != x.makeableThen {
		x.makeableThen = makeable
		tx.Spend(10 * len(x.onTemplate))
		for n := range x.onTemplate {
			setIn(x.unjudged, n, true)
		}
		return true
	}
	if x.newSupply.IsEmpty() {
		return false
	}
	e := x.slots[x.newSupply.Minimum()]
	x.newSupply.Remove(e.slot)
	seen := map[*ask]bool{}
	for _, f := range facetsOf(e.member) {
		for a := range x.anchored[f] {
			if tx.Spend(1); a.short == 0 || seen[a] {
				continue
			}
			seen[a] = true
			if tx.Spend(a.matchCost()); !a.suits(e.member) {
				continue
			}
			for n := range a.needs {
				if tx.Spend(10); n.shortage.ofSupply() {
					setIn(x.unjudged, n, true)
				}
			}
		}
	}
	return true
}

// makeable is how many more members the pool could make, once those that are on their way out have gone.
// No need could tell more than the largest set from as many.
func (x *poolIndex) makeable() int {
	switch pool := x.pool; {
	case pool == nil || pool.Spec.Size == nil || pool.DeletionTimestamp != nil:
		return 0
	case pool.Spec.MaxSize == nil:
		return api.MaxClaimSetSize
	}
	staying := len(x.members) - int(x.terminating)
	if x.pool.Spec.DeleteBrokenAfter != nil {
		staying -= int(x.broken)
	}
	return min(max(0, int(*x.pool.Spec.MaxSize)-staying), api.MaxClaimSetSize)
}

func (x *poolIndex) judgeNeed(tx *world.Tx) bool {
	n, found := x.unjudged.DeleteMin()
	if !found {
		return false
	}
	before := n.verdict
	n.setVerdict(x.judge(tx, n))
	if n.judged && n.shortage == before.shortage && n.fromTemplate == before.fromTemplate {
		return true
	}
	n.judged = true
	for w := range n.shape.waiters {
		for _, p := range w.places {
			tx.Spend(10)
			setIn(p.need.x.unentered, p, true)
		}
	}
	return true
}

func (x *poolIndex) judge(tx *world.Tx, n *need) verdict {
	wants := make([]*want, len(n.asks))
	for i, a := range n.asks {
		x.anchor(tx, a)
		wants[i] = a.want
	}
	limit, _ := limitOf(x.pool, n.shape.namespace)
	switch pool := x.pool; {
	case pool == nil, n.shape.size > 1 && pool.Spec.BindingMode == api.BindWaitForHost, !open(pool, n.shape.namespace):
		return verdict{shortage: closedPool}
	case len(wants) > limit:
		return verdict{shortage: tooManyForNamespace}
	}
	tx.Spend(len(x.pool.Spec.Namespaces) / 8)
	return x.judgeSupply(tx, wants)
}

// unmade stands for the members that a pool could make.
var unmade [api.MaxClaimSetSize]entry

// judgeSupply finds out whether each want could have a member of its own, were all members free.
func (x *poolIndex) judgeSupply(tx *world.Tx, wants []*want) (v verdict) {
	x.judgements++
	choices := perWant(wants, func(w *want) (found []*entry) {
		if w.member == "" {
			found = x.someSuiting(tx, w, x.usable, x.judgements, len(wants))
		} else if e := x.members[w.member]; e != nil && usable(e.member) && w.suits(e.member) {
			found = []*entry{e}
		}
		for i := range min(x.makeable(), len(wants)) {
			if i == 0 && !x.templateSuits(w) {
				break
			}
			found = append(found, &unmade[i])
		}
		return found
	})
	for _, w := range wants {
		if x.templateSuits(w) {
			v.fromTemplate++
		}
	}
	matching := constraint.NewMatching(choices)
	switch {
	case matching.ServeAll():
		v.members = slices.DeleteFunc(matching.Given, func(e *entry) bool { return e.member == nil })
	case x.provisions(wants[0]):
	case v.fromTemplate == len(wants) && x.pool.Spec.Size != nil:
		v.shortage = noRoom
	default:
		v.shortage = tooFewMembers
	}
	v.onTemplate = v.fromTemplate > 0 && len(v.members) < len(wants)
	return v
}

// perWant gives the choices of each want, and finds them once for those that are the same.
func perWant[W comparable](wants []W, find func(W) []*entry) [][]*entry {
	choices := make([][]*entry, len(wants))
	for i, w := range wants {
		if first := slices.Index(wants, w); first < i {
			choices[i] = choices[first]
		} else {
			choices[i] = find(w)
		}
	}
	return choices
}

func (x *poolIndex) templateSuits(w *want) bool {
	return w.member == "" && w.fits(x.pool.Spec.Template.Labels, x.pool.Spec.Template.Capacity)
}
