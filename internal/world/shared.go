package world

import (
	"hash/maphash"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// sharedLists lets objects with equal resource lists, such as the pods of one job, hold one map between
// them. A list takes more memory than any other part of a pod. It remembers one list in each slot.
type sharedLists struct {
	seed  maphash.Seed
	slots [1024]corev1.ResourceList
}

// Share returns list, or an earlier one that is the same in every byte. Nobody may change either afterwards.
func (w *World) Share(list corev1.ResourceList) corev1.ResourceList {
	s := &w.lists
	if len(list) == 0 {
		return list
	}
	type entry struct {
		name   corev1.ResourceName
		amount resource.Quantity
	}
	var hash uint64
	for name, amount := range list {
		hash += maphash.Comparable(s.seed, entry{name, amount})
	}
	slot := &s.slots[hash%uint64(len(s.slots))]
	if !maps.Equal(*slot, list) {
		*slot = list
	}
	return *slot
}
