package pool

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// choose returns the best members for a claim among those that are free and not kept, up to limit, best first.
// Each of the hosts must reach them.
func (x *poolIndex) choose(tx *world.Tx, w *want, hosts []*api.Host, limit int) (chosen []*entry) {
	accepts := func(e *entry) bool {
		tx.Spend(len(w.least) + len(hosts))
		return w.coveredBy(e.member.Spec.Capacity) &&
			!slices.ContainsFunc(hosts, func(host *api.Host) bool { return !reaches(host, e.member, e.hosts) })
	}
	if w.member != "" {
		if e := x.members[w.member]; e != nil && e.free() && e.keeper == nil && w.suits(e.member) && accepts(e) {
			return []*entry{e}
		}
		return nil
	}
	left := x.open
	if len(hosts) > 0 {
		left = roaring.And(left, x.pinned.Union("", hosts[0].Name))
	}
	tx.Spend(w.cost)
	for i, selector := range w.selectors {
		selected := x.labels.Select(selector, left)
		if chosen = append(chosen, x.best(tx, selected, w.least, accepts, limit-len(chosen))...); len(chosen) == limit {
			break
		}
		if i+1 < len(w.selectors) && !selected.IsEmpty() {
			left = roaring.AndNot(left, selected)
		}
	}
	return chosen
}

// best returns the first in the order of choice, up to limit, of some open members. If those are many, it meets them
// soon by going through the order. Once that has taken too long, it looks at each of them instead.
func (x *poolIndex) best(
	tx *world.Tx, among *roaring.Bitmap, least []amount, accepts func(*entry) bool, limit int,
) (found []*entry) {
	misses := int(among.GetCardinality()) / 4
	for tier := 0; tier < unchoosable && len(found) < limit && misses > 0; tier++ {
		// Members that are too small come first, and are not worth a look.
		x.ranked.AscendGreaterOrEqual(&entry{rank: rank{tier: tier, size: least, since: math.MinInt64}}, func(e *entry) bool {
			switch tx.Spend(1); {
			case e.rank.tier != tier:
				return false
			case !among.Contains(e.slot):
				misses--
			case accepts(e):
				found = append(found, e)
			}
			return len(found) < limit && misses > 0
		})
	}
	if misses > 0 {
		return found
	}
	found = found[:0]
	among.Iterate(func(slot uint32) bool {
		tx.Spend(1)
		if e := x.slots[slot]; (len(found) < limit || e.before(found[limit-1])) && accepts(e) {
			at, _ := slices.BinarySearchFunc(found, e, func(a, b *entry) int { return a.rank.compare(&b.rank) })
			found = slices.Insert(found, at, e)[:min(len(found)+1, limit)]
		}
		return true
	})
	return found
}

// selectedBy returns those of some members that any of a claim's selectors selects. It must not be changed.
func (x *poolIndex) selectedBy(tx *world.Tx, w *want, among *roaring.Bitmap) *roaring.Bitmap {
	tx.Spend(w.cost)
	selected := x.labels.Select(w.selectors[0], among)
	for _, selector := range w.selectors[1:] {
		selected = roaring.Or(selected, x.labels.Select(selector, among))
	}
	return selected
}

// someSuiting returns up to limit of some schedulable members that suit a claim. It begins with the one at a position,
// counted round, among those that the claim selects.
func (x *poolIndex) someSuiting(tx *world.Tx, w *want, among *roaring.Bitmap, from uint64, limit int) (found []*entry) {
	selected := x.selectedBy(tx, w, among)
	total := selected.GetCardinality()
	if total == 0 {
		return nil
	}
	first, _ := selected.Select(uint32(from % total)) // The position is in range.
	slots := selected.Iterator()
	for slots.AdvanceIfNeeded(first); total > 0 && len(found) < limit; total-- {
		if tx.Spend(1 + len(w.least)); !slots.HasNext() {
			slots = selected.Iterator()
		}
		if e := x.slots[slots.Next()]; w.coveredBy(e.member.Spec.Capacity) {
			found = append(found, e)
		}
	}
	return found
}
