// Package fit holds berth's rules: a world and a request go in, and edits or causes come out.
// It does no I/O and has no clock of its own.
package fit

import (
	"hash/maphash"
	"iter"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The resources that the world holds.
const (
	Hosts   = "hosts"
	Pods    = "pods"
	Pools   = "pools"
	Members = "members"
	Claims  = "claims"
)

// Key names an object.
type Key struct{ Resource, Namespace, Name string }

// HostKey names a host.
func HostKey(name string) Key { return Key{Hosts, "", name} }

// PodKey names a pod.
func PodKey(namespace, name string) Key { return Key{Pods, namespace, name} }

// PoolKey names a pool.
func PoolKey(name string) Key { return Key{Pools, "", name} }

// MemberKey names a member.
func MemberKey(name string) Key { return Key{Members, "", name} }

// ClaimKey names a claim.
func ClaimKey(namespace, name string) Key { return Key{Claims, namespace, name} }

// Object is a stored object. Once in a world it is never changed, only replaced.
type Object interface {
	runtime.Object
	metav1.Object
}

func keyOf(obj Object) Key {
	key := Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	switch obj.(type) {
	case *api.Host:
		key.Resource = Hosts
	case *api.Pod:
		key.Resource = Pods
	case *api.Pool:
		key.Resource = Pools
	case *api.Member:
		key.Resource = Members
	case *api.Claim:
		key.Resource = Claims
	}
	return key
}

// World is every stored object, indexed so that a decision does not cost more as the world grows.
// The indexes always equal what a fresh world would derive from the same objects and footprints.
// It is not safe for concurrent use.
type World struct {
	objects map[Key]Object

	revision int64
	issued   int64 // sequence numbers handed out at this revision

	usage        map[string]*usage
	changedHosts map[string]struct{}
	podsOnHost   index[string, Key] // live pods
	claimUsers   index[Key, Key]    // live pods
	records      map[types.UID]*api.Pod
	footprints   map[types.UID]*Footprint
	gangs        index[types.UID, Key] // live records that have not heard that their gang is broken
	volumes      *catalogue

	shelves map[string]*shelf
	holders index[types.UID, string] // members, by the claim they name

	lists sharedLists
}

// NewWorld returns an empty world.
func NewWorld() *World {
	return &World{
		objects:      map[Key]Object{},
		usage:        map[string]*usage{},
		changedHosts: map[string]struct{}{},
		podsOnHost:   index[string, Key]{},
		claimUsers:   index[Key, Key]{},
		records:      map[types.UID]*api.Pod{},
		footprints:   map[types.UID]*Footprint{},
		gangs:        index[types.UID, Key]{},
		volumes:      newCatalogue(),
		shelves:      map[string]*shelf{},
		holders:      index[types.UID, string]{},
		lists:        sharedLists{seed: maphash.MakeSeed()},
	}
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
	if old != nil {
		w.account(key, old, false)
	}
	if obj == nil {
		delete(w.objects, key)
		return old
	}
	w.objects[key] = obj
	w.account(key, obj, true)
	return old
}

func (w *World) account(key Key, obj Object, present bool) {
	switch obj := obj.(type) {
	case *api.Host:
		w.changedHosts[key.Name] = struct{}{}
	case *api.Pod:
		w.accountPod(key, obj, present)
	case *api.Member:
		if ref := obj.Status.ClaimRef; ref != nil {
			w.holders.set(ref.UID, obj.Name, present)
		}
		w.changeShelf(obj.Spec.Pool, func(s *shelf) { s.accountMember(obj, present) })
	case *api.Claim:
		w.changeShelf(obj.Spec.Pool, func(s *shelf) { s.accountClaim(obj, present) })
	}
}

// All yields every object, in no order.
func (w *World) All() iter.Seq2[Key, Object] { return maps.All(w.objects) }

// Host returns the host of that name, or nil.
func (w *World) Host(name string) *api.Host { return lookup[*api.Host](w, HostKey(name)) }

// Pod returns the pod under that key, or nil.
func (w *World) Pod(key Key) *api.Pod { return lookup[*api.Pod](w, key) }

// PodsOn yields the live pods on a host.
func (w *World) PodsOn(host string) iter.Seq[Key] { return maps.Keys(w.podsOnHost[host]) }

// ClaimsOf yields the claims on a pool, in any phase.
func (w *World) ClaimsOf(pool string) iter.Seq[Key] { return maps.Keys(w.shelf(pool).claims) }

// HoldersOf yields the names of the members that say that a claim holds them.
func (w *World) HoldersOf(claim types.UID) iter.Seq[string] { return maps.Keys(w.holders[claim]) }

func lookup[T Object](w *World, key Key) T {
	obj, _ := w.objects[key].(T)
	return obj
}

// index maps a key to a set, and holds no empty sets.
type index[K, V comparable] map[K]map[V]struct{}

func (x index[K, V]) set(key K, value V, present bool) {
	if !present {
		delete(x[key], value)
		if len(x[key]) == 0 {
			delete(x, key)
		}
		return
	}
	if x[key] == nil {
		x[key] = map[V]struct{}{}
	}
	x[key][value] = struct{}{}
}
