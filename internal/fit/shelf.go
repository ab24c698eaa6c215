package fit

import (
	"cmp"
	"encoding/json"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// shelf indexes the members and claims of one pool, whether or not the pool exists.
type shelf struct {
	members, claimed, installing int32
	// spare counts the members that are unclaimed, not Broken and not being deleted.
	spare int32

	// stock has the spare members, and free those of them that a claim can get, under each of their facets.
	stock map[string]*item
	free  map[facet]*btree.BTreeG[*item]
	// trimmable has the spare members that the server made.
	trimmable *btree.BTreeG[*item]

	// stillborn has the sequence of each member that the server made and that broke before its first use.
	stillborn *btree.BTreeG[int64]
	// newestWorking is the highest sequence ever seen on a choosable member that the server made. It only paces creation.
	newestWorking int64

	claims  map[Key]struct{}
	waiting int32
	// lines has the waiting claims, oldest first. Claims of one line are satisfied by the same members.
	lines map[string]*btree.BTreeG[*api.Claim]
}

const treeDegree = 16

func newShelf() *shelf {
	return &shelf{
		stock:     map[string]*item{},
		free:      map[facet]*btree.BTreeG[*item]{},
		trimmable: btree.NewG(treeDegree, (*item).before),
		stillborn: btree.NewOrderedG[int64](treeDegree),
		claims:    map[Key]struct{}{},
		lines:     map[string]*btree.BTreeG[*api.Claim]{},
	}
}

var emptyShelf = newShelf()

// shelf returns a pool's shelf, for reading. An edit may replace it, so fetch it again after one.
func (w *World) shelf(pool string) *shelf {
	if s := w.shelves[pool]; s != nil {
		return s
	}
	return emptyShelf
}

func (w *World) changeShelf(pool string, change func(*shelf)) {
	s := w.shelves[pool]
	if s == nil {
		s = newShelf()
		w.shelves[pool] = s
	}
	change(s)
	if s.members == 0 && len(s.claims) == 0 {
		delete(w.shelves, pool)
	}
}

// Waiting counts the claims that are Pending, in all pools.
func (w *World) Waiting() int {
	total := 0
	for _, s := range w.shelves {
		total += int(s.waiting)
	}
	return total
}

func count(n *int32, present bool) {
	if present {
		*n++
	} else {
		*n--
	}
}

func (s *shelf) accountMember(member *api.Member, present bool) {
	status := &member.Status
	count(&s.members, present)
	if status.ServerMade && status.State.Choosable() {
		s.newestWorking = max(s.newestWorking, status.Sequence)
	}
	switch {
	case status.ClaimRef != nil:
		count(&s.claimed, present)
	case status.State == api.MemberBroken:
		if status.ServerMade && status.FencingToken == 0 {
			setIn(s.stillborn, status.Sequence, present)
		}
	case member.DeletionTimestamp == nil:
		s.accountSpare(member, present)
	}
}

func (s *shelf) accountSpare(member *api.Member, present bool) {
	count(&s.spare, present)
	if member.Status.State == api.MemberInstalling {
		count(&s.installing, present)
	}
	it := s.stock[member.Name]
	if present {
		it = newItem(member)
		s.stock[member.Name] = it
	} else {
		delete(s.stock, member.Name)
	}
	if member.Status.ServerMade {
		setIn(s.trimmable, it, present)
	}
	if it.rank == unchoosable {
		return
	}
	for _, f := range facetsOf(member) {
		setInForest(s.free, f, it, (*item).before, present)
	}
}

func (s *shelf) accountClaim(claim *api.Claim, present bool) {
	if present {
		s.claims[keyOf(claim)] = struct{}{}
	} else {
		delete(s.claims, keyOf(claim))
	}
	if claim.Status.Phase == api.ClaimPending && claim.DeletionTimestamp == nil {
		count(&s.waiting, present)
		setInForest(s.lines, lineOf(claim), claim, func(a, b *api.Claim) bool { return compareAge(a, b) < 0 }, present)
	}
}

func (s *shelf) ready() int32 { return int32(treeLen(s.free[facet{}])) }

func compareAge(a, b *api.Claim) int {
	return cmp.Or(cmp.Compare(a.Status.Sequence, b.Status.Sequence), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name))
}

// lineOf is equal for claims that the same members satisfy.
func lineOf(claim *api.Claim) string {
	line, _ := json.Marshal(struct { // These types always encode.
		Namespace string
		Requests  corev1.ResourceList
		Selectors []metav1.LabelSelector
	}{claim.Namespace, claim.Spec.Requests, claim.Spec.Selectors})
	return string(line)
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
