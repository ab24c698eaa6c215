package pool

import (
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/btree"
)

const treeDegree = 16

// newTree does without the usual free list, because many trees hold one value.
func newTree[T any](less btree.LessFunc[T]) *btree.BTreeG[T] {
	return btree.NewWithFreeListG(treeDegree, less, btree.NewFreeListG[T](0))
}

func setIn[T any](tree *btree.BTreeG[T], value T, present bool) {
	if present {
		tree.ReplaceOrInsert(value)
	} else {
		tree.Delete(value)
	}
}

func setBit(set *roaring.Bitmap, slot uint32, present bool) {
	if present {
		set.Add(slot)
	} else {
		set.Remove(slot)
	}
}

// setInForest keeps no empty tree.
func setInForest[K comparable, T any](
	forest map[K]*btree.BTreeG[T], key K, value T, less btree.LessFunc[T], present bool,
) {
	tree := forest[key]
	if tree == nil {
		tree = newTree(less)
		forest[key] = tree
	}
	setIn(tree, value, present)
	if tree.Len() == 0 {
		delete(forest, key)
	}
}

// after returns the first value beyond pivot, or the first of all if pivot is nil. It returns nil if there is none.
func after[T any](tree *btree.BTreeG[*T], pivot *T) (next *T) {
	if pivot == nil {
		next, _ = tree.Min()
		return next
	}
	tree.AscendGreaterOrEqual(pivot, func(value *T) bool {
		if value != pivot {
			next = value
		}
		return next == nil
	})
	return next
}
