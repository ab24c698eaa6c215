package pool

import (
	"cmp"
	"maps"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/btree"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/pool/labelindex"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// entry is a member in its pool's index.
type entry struct {
	member *api.Member
	// slot stands for it in bitmaps.
	slot uint32
	// spare is true if it is unclaimed, not Broken and not being deleted. Only then has it a rank and hosts.
	spare bool
	rank  rank
	hosts labels.Selector
	// keeper is the place in the queue for which it is kept, if it is.
	keeper *place
	// supplies has the needs that were found satisfiable on the strength of this member.
	supplies map[*need]struct{}
}

// free reports whether a claim can have the member. If it is unschedulable, that claim must name it.
func (e *entry) free() bool { return e.spare && e.rank.tier < unchoosable }

func (e *entry) before(other *entry) bool { return e.rank.compare(&other.rank) < 0 }

// memberIndex finds the members of a pool that would suit a claim.
type memberIndex struct {
	members map[string]*entry
	slots   []*entry
	vacant  []uint32

	labels labelindex.Index
	// pinned has the members by spec.host, which is empty for most.
	pinned labelindex.Sets[string]
	// usable has the schedulable members that are neither Broken nor being deleted. Those that are free are also in
	// kept if the queue keeps them for a waiter, and otherwise in open.
	usable, open, kept *roaring.Bitmap
	// ranked has the open members, in the order of choice.
	ranked *btree.BTreeG[*entry]
	// trimmable has the schedulable spares that the server made and that are not kept, by the hash of their template.
	trimmable map[string]*btree.BTreeG[*entry]
}

func newMemberIndex() memberIndex {
	return memberIndex{
		members: map[string]*entry{}, labels: labelindex.New(), pinned: labelindex.Sets[string]{},
		usable: roaring.New(), open: roaring.New(), kept: roaring.New(),
		ranked: newTree((*entry).before), trimmable: map[string]*btree.BTreeG[*entry]{},
	}
}

func usable(member *api.Member) bool {
	return member.DeletionTimestamp == nil && member.Status.State != api.MemberBroken
}

// accountMember takes a member before and after a change. Either may be nil.
func (x *poolIndex) accountMember(old, current *api.Member) {
	name := cmp.Or(current, old).Name
	e := x.members[name]
	if e == nil {
		e = x.allot(name)
	}
	alike := old != nil && current != nil && suitAlike(old, current)
	if old != nil {
		x.countMember(old, false)
		x.withdraw(e)
		if x.listSpare(e, false); !alike {
			x.listSupply(e, false)
		}
	}
	if current == nil {
		delete(x.members, name)
		x.slots[e.slot], x.vacant = nil, append(x.vacant, e.slot)
		return
	}
	e.member, e.spare = current, usable(current) && current.Status.ClaimRef == nil
	if x.countMember(current, true); !alike {
		x.listSupply(e, true)
	}
	if e.spare {
		e.rank, e.hosts = x.rankOf(current), world.Selector(current.Spec.HostSelector)
		x.listSpare(e, true)
	}
	if e.free() {
		x.offer(e, nil)
	}
}

func (x *poolIndex) allot(name string) *entry {
	e := &entry{slot: uint32(len(x.slots))}
	if last := len(x.vacant) - 1; last >= 0 {
		e.slot, x.vacant = x.vacant[last], x.vacant[:last]
	} else {
		x.slots = append(x.slots, nil)
	}
	x.members[name], x.slots[e.slot] = e, e
	return e
}

// suitAlike reports whether two versions of a member would suit the same claims, were both free.
func suitAlike(a, b *api.Member) bool {
	return usable(a) == usable(b) && a.Spec.Unschedulable == b.Spec.Unschedulable && a.Spec.Host == b.Spec.Host &&
		maps.Equal(a.Labels, b.Labels) && maps.EqualFunc(a.Spec.Capacity, b.Spec.Capacity, resource.Quantity.Equal)
}

func (x *poolIndex) listSupply(e *entry, present bool) {
	x.labels.Set(e.slot, e.member.Labels, present)
	x.pinned.Set(e.member.Spec.Host, e.slot, present)
	if !usable(e.member) {
		return
	}
	setBit(x.usable, e.slot, present && !e.member.Spec.Unschedulable)
	x.supplyChanged(e, present)
}

// listSpare puts a member where its rank and its keeper say, or takes it out. Neither may change in between.
func (x *poolIndex) listSpare(e *entry, present bool) {
	switch {
	case !e.spare || e.member.Spec.Unschedulable:
	case e.keeper != nil:
		setBit(x.kept, e.slot, present)
	default:
		if e.free() {
			setBit(x.open, e.slot, present)
			setIn(x.ranked, e, present)
		}
		if status := &e.member.Status; status.ServerMade {
			setInForest(x.trimmable, status.TemplateHash, e, (*entry).before, present)
		}
	}
}

func (x *poolIndex) setKeeper(e *entry, keeper *place) {
	x.listSpare(e, false)
	e.keeper = keeper
	x.listSpare(e, true)
}

// reorder ranks the spares again, after a change to the pool's choice or template.
func (x *poolIndex) reorder() {
	for _, e := range x.members {
		if !e.spare {
			continue
		}
		if tier, since := x.standingOf(e.member); tier != e.rank.tier || since != e.rank.since {
			x.listSpare(e, false)
			e.rank.tier, e.rank.since = tier, since
			x.listSpare(e, true)
		}
	}
}
