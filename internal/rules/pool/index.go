package pool

import (
	"cmp"
	"time"

	"github.com/google/btree"
	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// poolIndex indexes the members and claims of one pool, whether or not the pool exists.
type poolIndex struct {
	name string
	// pool is nil if there is none. hash is that of its template.
	pool *api.Pool
	hash string

	states world.Counts[api.MemberState]
	// held counts the claimed members by their holder's namespace.
	held                world.Counts[string]
	claimed, installing int32
	// spare counts the members that are unclaimed, schedulable, not Broken and not being deleted.
	spare int32
	// terminating counts the unclaimed members that are being deleted, and broken the others that deleteBrokenAfter
	// applies to.
	terminating, broken int32

	// brokenBeforeUse has the sequence of each member that the server made and that broke before its first use.
	brokenBeforeUse *btree.BTreeG[int64]
	// failed has the names of the same members, by the hash of their template.
	failed world.MultiMap[string, string]
	// newestWorking is the highest sequence ever seen on a choosable member that the server made. It only paces creation.
	newestWorking int64

	claims map[world.Key]struct{}
	// waiting has the claims that are Pending, oldest first.
	waiting *btree.BTreeG[*api.Claim]

	memberIndex
	queueIndex
}

func newPoolIndex(name string) *poolIndex {
	return &poolIndex{
		name:            name,
		states:          world.Counts[api.MemberState]{},
		held:            world.Counts[string]{},
		brokenBeforeUse: newTree(cmp.Less[int64]),
		failed:          world.MultiMap[string, string]{},
		claims:          map[world.Key]struct{}{},
		waiting:         newTree(func(a, b *api.Claim) bool { return compareAge(a, b) < 0 }),
		memberIndex:     newMemberIndex(),
		queueIndex:      newQueueIndex(),
	}
}

var emptyIndex = newPoolIndex("")

func count(n *int32, present bool) {
	if present {
		*n++
	} else {
		*n--
	}
}

// setPool takes the pool as it is now, or nil.
func (x *poolIndex) setPool(pool *api.Pool) {
	old := x.pool
	x.pool = pool
	differ := func(part func(*api.Pool) api.PoolSpec) bool {
		return old == nil || pool == nil || !equality.Semantic.DeepEqual(part(old), part(pool))
	}
	if differ(readByChoice) {
		if x.hash = ""; pool != nil {
			x.hash = templateHash(pool)
		}
		x.reorder()
	}
	if differ(readByQueue) {
		x.reconsiderAll()
	}
	// A binding takes members without settling the queue.
	for pool != nil && pool.Spec.BindingMode == api.BindWaitForHost && x.keepers.Len() > 0 {
		last, _ := x.keepers.Max()
		last.keep(nil)
	}
}

func readByChoice(pool *api.Pool) api.PoolSpec {
	return api.PoolSpec{Choice: pool.Spec.Choice, Template: pool.Spec.Template}
}

// readByQueue leaves out how many members the pool may make, which the queue follows by itself.
func readByQueue(pool *api.Pool) api.PoolSpec {
	spec := &pool.Spec
	read := api.PoolSpec{
		Namespaces: spec.Namespaces, BindingMode: spec.BindingMode, MaxPerNamespace: spec.MaxPerNamespace,
		MaxByNamespace: spec.MaxByNamespace,
		Provisioning:   spec.Provisioning && pool.DeletionTimestamp == nil, Template: spec.Template, Choice: spec.Choice,
	}
	if spec.Size != nil {
		read.Size = new(int32)
	}
	return read
}

// countMember keeps the figures that rest on one member alone.
func (x *poolIndex) countMember(member *api.Member, present bool) {
	status := &member.Status
	x.states.Count(status.State, present)
	if status.ServerMade && status.State.Choosable() {
		x.newestWorking = max(x.newestWorking, status.Sequence)
	}
	if status.ServerMade && brokeBeforeUse(member) {
		setIn(x.brokenBeforeUse, status.Sequence, present)
		x.failed.Set(status.TemplateHash, member.Name, present)
	}
	switch {
	case status.ClaimRef != nil:
		count(&x.claimed, present)
		x.held.Count(status.ClaimRef.Namespace, present)
		x.reconsiderShare(x.shares[status.ClaimRef.Namespace])
	case member.DeletionTimestamp != nil:
		count(&x.terminating, present)
	case disposable(member):
		count(&x.broken, present)
	case status.State != api.MemberBroken:
		if status.State == api.MemberInstalling {
			count(&x.installing, present)
		}
		if !member.Spec.Unschedulable {
			count(&x.spare, present)
		}
	}
}

// brokeBeforeUse allows for the token that a timeout gives. Members from before there was a history have only their
// token. One that broke in its teardown says nothing of the template.
func brokeBeforeUse(member *api.Member) bool {
	status, deleted := &member.Status, member.DeletionTimestamp
	inTeardown := deleted != nil && status.StateTime != nil && status.StateTime.After(deleted.Add(time.Second))
	return status.State == api.MemberBroken && status.ClaimRef == nil && !inTeardown &&
		(status.FencingToken == 0 || status.Reason == api.ReasonTimedOut && len(status.History) == 0)
}

func (x *poolIndex) accountClaim(claim *api.Claim, present bool) {
	world.SetIn(x.claims, world.KeyOf(claim), struct{}{}, present)
	if waits(claim) {
		setIn(x.waiting, claim, present)
	}
}

func waits(claim *api.Claim) bool {
	return claim.Status.Phase == api.ClaimPending && claim.DeletionTimestamp == nil
}

// ready counts the free members that are schedulable.
func (x *poolIndex) ready() int32 { return int32(x.open.GetCardinality() + x.kept.GetCardinality()) }

func compareAge(a, b *api.Claim) int {
	if order := cmp.Compare(a.Status.Sequence, b.Status.Sequence); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
