package pool

import (
	"cmp"
	"encoding/json"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// poolIndex indexes the members and claims of one pool, whether or not the pool exists.
type poolIndex struct {
	members, claimed, installing int32
	// spare counts the members that are unclaimed, not Broken and not being deleted.
	spare int32

	// spares has the spare members, and free those of them that a claim can get, under each of their facets.
	spares map[string]*spareMember
	free   map[facet]*btree.BTreeG[*spareMember]
	// trimmable has the spare members that the server made.
	trimmable *btree.BTreeG[*spareMember]

	// brokenBeforeUse has the sequence of each member that the server made and that broke before its first use.
	brokenBeforeUse *btree.BTreeG[int64]
	// newestWorking is the highest sequence ever seen on a choosable member that the server made. It only paces creation.
	newestWorking int64

	claims  map[world.Key]struct{}
	waiting int32
	// waitingByShape has the waiting claims, oldest first. Claims of one shape are satisfied by the same members.
	waitingByShape map[string]*btree.BTreeG[*api.Claim]
}

const treeDegree = 16

func newPoolIndex() *poolIndex {
	return &poolIndex{
		spares:          map[string]*spareMember{},
		free:            map[facet]*btree.BTreeG[*spareMember]{},
		trimmable:       btree.NewG(treeDegree, (*spareMember).before),
		brokenBeforeUse: btree.NewOrderedG[int64](treeDegree),
		claims:          map[world.Key]struct{}{},
		waitingByShape:  map[string]*btree.BTreeG[*api.Claim]{},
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
	count(&x.members, present)
	if status.ServerMade && status.State.Choosable() {
		x.newestWorking = max(x.newestWorking, status.Sequence)
	}
	switch {
	case status.ClaimRef != nil:
		count(&x.claimed, present)
	case status.State == api.MemberBroken:
		if status.ServerMade && status.FencingToken == 0 {
			setIn(x.brokenBeforeUse, status.Sequence, present)
		}
	case member.DeletionTimestamp == nil:
		x.accountSpare(member, present)
	}
}

func (x *poolIndex) accountSpare(member *api.Member, present bool) {
	count(&x.spare, present)
	if member.Status.State == api.MemberInstalling {
		count(&x.installing, present)
	}
	it := x.spares[member.Name]
	if present {
		it = newSpare(member)
		x.spares[member.Name] = it
	} else {
		delete(x.spares, member.Name)
	}
	if member.Status.ServerMade {
		setIn(x.trimmable, it, present)
	}
	if it.rank == unchoosable {
		return
	}
	for _, f := range facetsOf(member) {
		setInForest(x.free, f, it, (*spareMember).before, present)
	}
}

func (x *poolIndex) accountClaim(claim *api.Claim, present bool) {
	if present {
		x.claims[world.KeyOf(claim)] = struct{}{}
	} else {
		delete(x.claims, world.KeyOf(claim))
	}
	if claim.Status.Phase == api.ClaimPending && claim.DeletionTimestamp == nil {
		count(&x.waiting, present)
		setInForest(x.waitingByShape, shapeOf(claim), claim, func(a, b *api.Claim) bool {
			return compareAge(a, b) < 0
		}, present)
	}
}

func (x *poolIndex) ready() int32 { return int32(treeLen(x.free[facet{}])) }

func compareAge(a, b *api.Claim) int {
	return cmp.Or(cmp.Compare(a.Status.Sequence, b.Status.Sequence), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name))
}

// shapeOf is equal for claims that the same members satisfy.
func shapeOf(claim *api.Claim) string {
	shape, _ := json.Marshal(struct { // These types always encode.
		Namespace string
		Requests  corev1.ResourceList
		Selectors []metav1.LabelSelector
	}{claim.Namespace, claim.Spec.Requests, claim.Spec.Selectors})
	return string(shape)
}

func setIn[T any](tree *btree.BTreeG[T], value T, present bool) {
	if present {
		tree.ReplaceOrInsert(value)
	} else {
		tree.Delete(value)
	}
}

// setInForest keeps no empty tree.
func setInForest[K comparable, T any](
	forest map[K]*btree.BTreeG[T], key K, value T, less btree.LessFunc[T], present bool,
) {
	tree := forest[key]
	if tree == nil {
		// Many trees hold one value, so they do without the usual free list.
		tree = btree.NewWithFreeListG(treeDegree, less, btree.NewFreeListG[T](0))
		forest[key] = tree
	}
	setIn(tree, value, present)
	if tree.Len() == 0 {
		delete(forest, key)
	}
}

func treeLen[T any](tree *btree.BTreeG[T]) int {
	if tree == nil {
		return 0
	}
	return tree.Len()
}
