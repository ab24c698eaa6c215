package world

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The stored resources.
const (
	Hosts   = "hosts"
	Pods    = "pods"
	Pools   = "pools"
	Members = "members"
	Claims  = "claims"
	// These are stored, and not served.
	Reservations   = "reservations"
	Watermarks     = "watermarks"
	ForeignVictims = "evictions"
	Audits         = "audits"
	Allocations    = "allocations"
	TokenOffsets   = "tokenoffsets"
	Uptimes        = "uptimes"
	Secrets        = "membersecrets"
	// ClaimRecords are written by decisions, and are no part of the world.
	ClaimRecords = "claimrecords"
)

// kinds is the table of stored kinds. Keys, codecs, loading and events all follow from it.
var kinds = map[reflect.Type]string{
	reflect.TypeFor[*api.Host]():      Hosts,
	reflect.TypeFor[*api.Pod]():       Pods,
	reflect.TypeFor[*api.Pool]():      Pools,
	reflect.TypeFor[*api.Member]():    Members,
	reflect.TypeFor[*api.Claim]():     Claims,
	reflect.TypeFor[*Reservation]():   Reservations,
	reflect.TypeFor[*Watermark]():     Watermarks,
	reflect.TypeFor[*Evictions]():     ForeignVictims,
	reflect.TypeFor[*Audit]():         Audits,
	reflect.TypeFor[*Allocation]():    Allocations,
	reflect.TypeFor[*TokenOffset]():   TokenOffsets,
	reflect.TypeFor[*Uptime]():        Uptimes,
	reflect.TypeFor[*StoredSecrets](): Secrets,
}

// Resources lists the stored resources, in order of name.
func Resources() []string { return slices.Sorted(maps.Values(kinds)) }

// Unserved has an example of each kind that is stored and is no part of the API.
var Unserved = map[string]Object{
	Reservations: &Reservation{}, Watermarks: &Watermark{}, ForeignVictims: &Evictions{}, Allocations: &Allocation{},
	Audits: &Audit{}, TokenOffsets: &TokenOffset{}, Uptimes: &Uptime{}, Secrets: &StoredSecrets{},
}

// Object is a Kubernetes object. Once in a world it is never changed, only replaced.
type Object interface {
	runtime.Object
	metav1.Object
}

// Key names a stored object.
type Key struct{ Resource, Namespace, Name string }

// KeyOf names an object of a stored kind.
func KeyOf(obj Object) Key { return Key{kinds[reflect.TypeOf(obj)], obj.GetNamespace(), obj.GetName()} }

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

// Reference names an object of a stored kind in an event.
func Reference(obj Object) *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: api.SchemeGroupVersion.String(), Kind: reflect.TypeOf(obj).Elem().Name(),
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
	}
}
