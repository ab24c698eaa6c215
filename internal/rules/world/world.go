// Package world holds the objects that the rules decide on, and the transaction through which they edit them.
// It has no rule of its own, does no I/O and has no clock.
package world

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// World is every stored object, and what is seen of the cluster. It is not safe for concurrent use.
type World struct {
	objects map[Key]Object
	indexes []Index

	revision int64
	issued   int64 // sequence numbers handed out at this revision
	numbering

	podsOnHost  MultiMap[string, *api.Pod] // live pods and records
	clusterPods map[types.UID]*clusterPod
	// clusterHoldings has the holdings of those that count, and nominations the others, by host.
	clusterHoldings MultiMap[string, *Holding]
	nominations     MultiMap[string, *Holding]
	unusedSince     map[types.UID]unused
}

// New returns an empty world.
func New() *World {
	w := &World{
		objects:         map[Key]Object{},
		podsOnHost:      MultiMap[string, *api.Pod]{},
		clusterPods:     map[types.UID]*clusterPod{},
		clusterHoldings: MultiMap[string, *Holding]{},
		nominations:     MultiMap[string, *Holding]{},
		unusedSince:     map[types.UID]unused{},
	}
	for _, newIndex := range registered {
		w.indexes = append(w.indexes, newIndex())
	}
	return w
}

// Revision is the newest storage revision that the world reflects.
func (w *World) Revision() int64 { return w.revision }

// SetRevision records that the world reflects a storage revision. Fencing tokens and sequence numbers derive from it.
func (w *World) SetRevision(revision int64) {
	if revision != w.revision {
		w.revision, w.issued = revision, 0
	}
}

// Set stores obj under key, or removes the key if obj is nil, and returns what was there.
func (w *World) Set(key Key, obj Object) Object {
	old := w.objects[key]
	if old == obj {
		return old // Loading again gives the very objects that are here.
	}
	if obj == nil {
		delete(w.objects, key)
	} else {
		w.objects[key] = obj
	}
	w.See(old, obj)
	if pod, ok := old.(*api.Pod); ok {
		w.accountPod(pod, false)
	}
	if pod, ok := obj.(*api.Pod); ok {
		w.accountPod(pod, true)
	}
	return old
}

// See tells the indexes that an object has changed. It is the way in for the cluster's objects, such as volumes, which
// the world does not keep itself. old is what the last call gave for the object. Either may be nil.
func (w *World) See(old, current Object) {
	for _, index := range w.indexes {
		if old != nil {
			index.AccountObject(old, false)
		}
		if current != nil {
			index.AccountObject(current, true)
		}
		if index, ok := index.(ChangeIndex); ok {
			index.AccountChange(old, current)
		}
	}
	// The new one comes first, so that what is known of the pod is not dropped in between.
	if r, ok := current.(*Reservation); ok {
		w.accountReservation(r, true)
	}
	if r, ok := old.(*Reservation); ok {
		w.accountReservation(r, false)
	}
}

// All yields every stored object, in no order.
func (w *World) All() iter.Seq2[Key, Object] { return maps.All(w.objects) }

// Get returns the object under a key, or nil.
func Get[T Object](w *World, key Key) T {
	obj, _ := w.objects[key].(T)
	return obj
}

// Host returns the host of that name, or nil.
func (w *World) Host(name string) *api.Host { return Get[*api.Host](w, HostKey(name)) }

// Pod returns the pod under that key, or nil.
func (w *World) Pod(key Key) *api.Pod { return Get[*api.Pod](w, key) }

// PodsOn yields the live pods and records on a host.
func (w *World) PodsOn(host string) iter.Seq[*api.Pod] { return maps.Keys(w.podsOnHost[host]) }
