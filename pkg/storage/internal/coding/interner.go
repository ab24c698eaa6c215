package coding

import (
	"hash/maphash"
	"maps"
	"reflect"
	"sync"
	"unsafe"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// leastSweep is the fewest entries that are worth a sweep.
const leastSweep = 1024

var nameSeed = maphash.MakeSeed()

// interner lets the two holders of a resource, its watch cache and the follower of etcd, have one object between them,
// also when one of them loads again. It knows the newest version of each object, and keeps none of them alive.
type interner struct {
	mu sync.Mutex
	// newest has, by the hash of its name, the first byte of an object. A weak pointer cannot be to an interface.
	newest  map[uint64]weak.Pointer[byte]
	kind    reflect.Type
	sweepAt int
}

type object interface {
	runtime.Object
	metav1.Object
}

// intern returns the object of the same name and version that is in memory already, or else obj.
func (in *interner) intern(obj object) object {
	name, pointer := nameOf(obj), reflect.ValueOf(obj)
	hash := maphash.Comparable(nameSeed, name)
	in.mu.Lock()
	defer in.mu.Unlock()
	if kind := pointer.Type().Elem(); kind != in.kind {
		in.kind, in.newest = kind, map[uint64]weak.Pointer[byte]{}
	}
	if held := in.get(hash); held != nil && nameOf(held) == name {
		order, err := resourceversion.CompareResourceVersion(held.GetResourceVersion(), obj.GetResourceVersion())
		switch {
		case err != nil || order > 0:
			return obj
		case order == 0:
			return held
		}
	}
	in.newest[hash] = weak.Make((*byte)(pointer.UnsafePointer()))
	if len(in.newest) > max(leastSweep, in.sweepAt) {
		maps.DeleteFunc(in.newest, func(_ uint64, p weak.Pointer[byte]) bool { return p.Value() == nil })
		in.sweepAt = 2 * len(in.newest)
	}
	return obj
}

func (in *interner) get(hash uint64) object {
	start := in.newest[hash].Value()
	if start == nil {
		return nil
	}
	held, _ := reflect.TypeAssert[object](reflect.NewAt(in.kind, unsafe.Pointer(start)))
	return held
}

func nameOf(obj object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
