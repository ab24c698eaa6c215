package pool

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/btree"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// poolIndex indexes the members and claims of one pool, whether or not the pool exists.
type poolIndex struct {
	members map[string]*api.Member
	states  world.Counts[api.MemberState]
	// held counts the claimed members by their holder's namespace.
	held                world.Counts[string]
	claimed, installing int32
	// terminating counts the unclaimed members that are being deleted, and broken the others that deleteBrokenAfter
	// applies to.
	terminating, broken int32

	// spares has the members that are unclaimed, not Broken and not being deleted. spare counts the schedulable ones.
	spares map[string]*spareMember
	spare  int32
	// free has the members that any claim can get, under each of their facets.
	free map[facet]*btree.BTreeG[*spareMember]
	// freed has those and the ones that only a claim naming them can get, in the order in which they became free.
	freed *btree.BTreeG[*spareMember]
	clock int64
	// trimmable has the schedulable spares that the server made, by the hash of their template.
	trimmable map[string]*btree.BTreeG[*spareMember]
	// byUse is the order that the trees are in.
	byUse bool

	// brokenBeforeUse has the sequence of each member that the server made and that broke before its first use.
	brokenBeforeUse *btree.BTreeG[int64]
	// failed has the names of the same members, by the hash of their template.
	failed world.MultiMap[string, string]
	// newestWorking is the highest sequence ever seen on a choosable member that the server made. It only paces creation.
	newestWorking int64

	claims map[world.Key]struct{}
	// waiting has the claims that are Pending, oldest first.
	waiting *btree.BTreeG[*api.Claim]

	queueIndex
	supplyIndex
}

const treeDegree = 16

func newPoolIndex() *poolIndex {
	return &poolIndex{
		members: map[string]*api.Member{},
		states:  world.Counts[api.MemberState]{},
		held:    world.Counts[string]{},

		spares:    map[string]*spareMember{},
		free:      map[facet]*btree.BTreeG[*spareMember]{},
		freed:     newTree(func(a, b *spareMember) bool { return a.freedAt < b.freedAt }),
		trimmable: map[string]*btree.BTreeG[*spareMember]{},

		brokenBeforeUse: btree.NewOrderedG[int64](treeDegree),
		failed:          world.MultiMap[string, string]{},
		claims:          map[world.Key]struct{}{},
		waiting:         newTree(func(a, b *api.Claim) bool { return compareAge(a, b) < 0 }),
		queueIndex:      newQueueIndex(),
		supplyIndex:     newSupplyIndex(),
	}
}

var emptyIndex = newPoolIndex()

func count(n *int32, present bool) {
	if present {
		*n++
	} else {
		*n--
	}
}

func (x *poolIndex) accountMember(member *api.Member, present bool) {
	status := &member.Status
	setInMap(x.members, member.Name, member, present)
	x.states.Count(status.State, present)
	x.accountSupply(member, present)
	if status.ServerMade && status.State.Choosable() {
		x.newestWorking = max(x.newestWorking, status.Sequence)
	}
	if status.ServerMade && status.State == api.MemberBroken && neverUsed(member) {
		setIn(x.brokenBeforeUse, status.Sequence, present)
		x.failed.Set(status.TemplateHash, member.Name, present)
	}
	switch {
	case status.ClaimRef != nil:
		count(&x.claimed, present)
		x.held.Count(status.ClaimRef.Namespace, present)
	case member.DeletionTimestamp != nil:
		count(&x.terminating, present)
	case status.State != api.MemberBroken:
		x.accountSpare(member, present)
	case disposable(member):
		count(&x.broken, present)
	}
}

// neverUsed allows for the token that a timeout gives. Members from before there was a history have only their token.
func neverUsed(member *api.Member) bool {
	status := &member.Status
	return status.ClaimRef == nil &&
		(status.FencingToken == 0 || status.Reason == api.ReasonTimedOut && len(status.History) == 0)
}

func (x *poolIndex) accountSpare(member *api.Member, present bool) {
	if member.Status.State == api.MemberInstalling {
		count(&x.installing, present)
	}
	it := x.spares[member.Name]
	if present {
		it = newSpare(member, x.byUse)
	}
	setInMap(x.spares, member.Name, it, present)
	if it.rank != unchoosable {
		x.setFree(it, present)
	}
	if member.Spec.Unschedulable {
		return
	}
	count(&x.spare, present)
	if member.Status.ServerMade {
		setInForest(x.trimmable, member.Status.TemplateHash, it, (*spareMember).before, present)
	}
}

func (x *poolIndex) setFree(it *spareMember, free bool) {
	if it.free = free; free {
		x.clock++
		it.freedAt = x.clock
	}
	setIn(x.freed, it, free)
	if it.member.Spec.Unschedulable {
		return
	}
	for _, f := range facetsOf(it.member) {
		setInForest(x.free, f, it, (*spareMember).before, free)
	}
}

// orderedFor returns a pool's index, with its spares in the order of the pool's choice.
func orderedFor(w *world.World, pool *api.Pool) *poolIndex {
	x := indexOf(w, pool.Name)
	if byUse := pool.Spec.Choice == api.ChooseLeastRecentlyUsed; byUse != x.byUse && len(x.spares) > 0 {
		x.byUse = byUse
		for _, it := range slices.Collect(maps.Values(x.spares)) {
			x.accountSpare(it.member, false)
			x.accountSpare(it.member, true)
		}
	}
	return x
}

func (x *poolIndex) accountClaim(claim *api.Claim, present bool) {
	setInMap(x.claims, world.KeyOf(claim), struct{}{}, present)
	if waits(claim) {
		setIn(x.waiting, claim, present)
	}
}

func waits(claim *api.Claim) bool {
	return claim.Status.Phase == api.ClaimPending && claim.DeletionTimestamp == nil
}

func (x *poolIndex) ready() int32 { return int32(treeLen(x.free[facet{}])) }

func compareAge(a, b *api.Claim) int {
	if order := cmp.Compare(a.Status.Sequence, b.Status.Sequence); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
