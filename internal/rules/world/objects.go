package world

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// NewMeta is the metadata of an object that the rules create.
func NewMeta(tx *Tx, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, UID: uuid.NewUUID(), CreationTimestamp: *tx.Stamp(), Generation: 1, Finalizers: []string{api.Finalizer},
	}
}

// WithSuffix joins two names, shortening the first so that the result is a valid name.
func WithSuffix(name, suffix string) string {
	name = name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(suffix)-1)]
	if name[len(name)-1] == '.' {
		name = name[:len(name)-1]
	}
	return name + "-" + suffix
}

// Merged leaves both maps as they are, and the second wins.
func Merged[M ~map[K]V, K comparable, V any](base, over M) M {
	if len(over) == 0 {
		return base
	}
	all := make(M, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// Larger has the larger amount of each resource. It leaves both lists as they are.
func Larger(a, b corev1.ResourceList) corev1.ResourceList {
	larger := corev1.ResourceList{}
	maps.Copy(larger, a)
	for name, amount := range b {
		if amount.Cmp(a[name]) > 0 {
			larger[name] = amount
		}
	}
	return larger
}

// TextSize is the bytes of a map's keys and values.
func TextSize(entries map[string]string) (size int) {
	for key, value := range entries {
		size += len(key) + len(value)
	}
	return size
}

// Remove deletes a stored object as far as berth may: it goes at once, unless others have finalizers on it.
func Remove[T any, P interface {
	*T
	Object
}](tx *Tx, obj P) {
	if finalizers := obj.GetFinalizers(); obj.GetDeletionTimestamp() == nil || len(finalizers) == 0 ||
		slices.Contains(finalizers, api.Finalizer) {
		RemoveCopy(tx, P(new(*obj)))
	}
}

// RemoveCopy is Remove for the caller's own copy of an object, whose other changes are stored if it stays.
func RemoveCopy(tx *Tx, obj Object) {
	others := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), func(f string) bool { return f == api.Finalizer })
	if len(others) == 0 {
		tx.Delete(obj)
		return
	}
	obj.SetFinalizers(others)
	if obj.GetDeletionTimestamp() == nil {
		obj.SetDeletionTimestamp(tx.Stamp())
	}
	obj.SetDeletionGracePeriodSeconds(new(int64))
	tx.Put(obj)
}

// Failed is a copy of a pod, in the phase Failed.
func Failed(pod *api.Pod, reason, message string) *api.Pod {
	next := *pod
	next.Status.Phase, next.Status.Reason, next.Status.Message = api.PodFailed, reason, message
	return &next
}

// Selector matches everything if absent. One that validation would have refused matches nothing.
func Selector(s *metav1.LabelSelector) labels.Selector {
	if s == nil {
		return labels.Everything()
	}
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// Earliest treats the zero time as never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
