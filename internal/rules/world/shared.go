package world

import (
	"hash/maphash"
	"maps"
	"sync/atomic"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// slots remember one value for each of a few hashes.
type slots[T any] [1024]atomic.Pointer[T]

// share returns value, or an earlier one that is equal.
func (s *slots[T]) share(hash uint64, value T, equal func(a, b T) bool) *T {
	slot := &s[hash%uint64(len(s))]
	if earlier := slot.Load(); earlier != nil && equal(*earlier, value) {
		return earlier
	}
	kept := new(value)
	slot.Store(kept)
	return kept
}

// Objects with equal resource lists, such as the pods of one job, hold one map between them, because a list takes more
// memory than any other part of a pod.
var (
	listSeed   = maphash.MakeSeed()
	listSlots  slots[corev1.ResourceList]
	fieldSlots slots[metav1.FieldsV1]
)

// Share returns list, or an earlier one that is the same in every byte. Nobody may change either afterwards.
// It is safe for concurrent use.
func Share(list corev1.ResourceList) corev1.ResourceList {
	if len(list) == 0 {
		return list
	}
	type entry struct {
		name   corev1.ResourceName
		amount resource.Quantity
	}
	var hash uint64
	for name, amount := range list {
		hash += maphash.Comparable(listSeed, entry{name, amount})
	}
	return *listSlots.share(hash, list, maps.Equal)
}

// shareFields is Share for what a manager owns of an object, which is the same for all that it makes alike.
func shareFields(fields *metav1.FieldsV1) *metav1.FieldsV1 {
	const largest = 4 << 10
	if fields == nil || len(fields.GetRawBytes()) > largest {
		return fields
	}
	return fieldSlots.share(maphash.Bytes(listSeed, fields.GetRawBytes()), *fields, metav1.FieldsV1.Equal)
}

// Compact has an object that is new, or has just been decoded, share what it has in common with others.
func Compact(obj runtime.Object) {
	if object, ok := obj.(metav1.Object); ok {
		object.SetNamespace(unique.Make(object.GetNamespace()).Value())
		entries := object.GetManagedFields()
		for i := range entries {
			e := &entries[i]
			e.APIVersion, e.FieldsV1 = unique.Make(e.APIVersion).Value(), shareFields(e.FieldsV1)
		}
	}
	switch obj := obj.(type) {
	case *api.Pod:
		obj.Spec.Requests = Share(obj.Spec.Requests)
	case *api.Host:
		obj.Spec.Allocatable, obj.Status.Allocated = Share(obj.Spec.Allocatable), Share(obj.Status.Allocated)
	case *api.Member:
		obj.Spec.Capacity = Share(obj.Spec.Capacity)
	case *api.Claim:
		obj.Spec.Requests = Share(obj.Spec.Requests)
	}
}
