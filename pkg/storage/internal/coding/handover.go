package coding

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// holderLag is how far one of the two holders may trail the other, as it does while both load.
	holderLag = time.Minute
	// handoverBytes bounds the stored size of what waits for its second holder. Beyond it each keeps its own copy.
	handoverBytes = 256 << 20
)

// handover lets the two holders of a resource, its watch cache and the follower of etcd, have one object between them.
// The first to have a version leaves it here, and the second takes that in place of its own.
type handover struct {
	mu sync.Mutex
	// waiting is nil when no sweep is due.
	waiting map[version]offer
	// room is how many more bytes may wait.
	room int
}

// version has the name too, because objects that another program wrote in one transaction share a resourceVersion.
type version struct{ namespace, name, resourceVersion string }

type offer struct {
	object runtime.Object
	size   int
	at     time.Time
}

// sized is a kind that has a protobuf encoding, as each that is cached does.
type sized interface {
	metav1.Object
	Size() int
}

func (h *handover) exchange(obj runtime.Object) runtime.Object {
	own, ok := obj.(sized)
	if !ok {
		return obj
	}
	v := version{own.GetNamespace(), own.GetName(), own.GetResourceVersion()}
	h.mu.Lock()
	defer h.mu.Unlock()
	if first, found := h.waiting[v]; found {
		h.forget(v)
		return first.object
	}
	if size := own.Size(); size <= h.room {
		if h.waiting == nil {
			h.waiting = map[version]offer{}
			time.AfterFunc(holderLag, h.sweep)
		}
		h.waiting[v], h.room = offer{obj, size, time.Now()}, h.room-size
	}
	return obj
}

func (h *handover) forget(v version) {
	h.room += h.waiting[v].size
	delete(h.waiting, v)
}

func (h *handover) sweep() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for v, first := range h.waiting {
		if time.Since(first.at) >= holderLag {
			h.forget(v)
		}
	}
	if len(h.waiting) == 0 {
		h.waiting = nil
		return
	}
	time.AfterFunc(holderLag, h.sweep)
}
