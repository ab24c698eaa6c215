package core

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/world"
)

// mirror is the store of a reflector. Unlike an informer, it tells its handlers of a change before it takes the next,
// and then says which resourceVersion they have heard of.
type mirror[T any] struct {
	// trim may be given its own result.
	trim       func(any) *T
	handlers   []func(Change[T])
	onProgress func(version string, listed bool)
	heardAt    atomic.Pointer[time.Time]
	version    atomic.Pointer[string]

	// Only the reflector's goroutine writes.
	mu      sync.RWMutex
	objects map[cache.ObjectName]*T
}

var _ interface {
	cache.TransformingStore
	cache.ResourceVersionUpdater
} = &mirror[metav1.PartialObjectMetadata]{}

func (m *mirror[T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return m.trim(object), nil }
}

func (m *mirror[T]) Resync() error           { return nil }
func (m *mirror[T]) Update(object any) error { return m.Add(object) }

func (m *mirror[T]) Add(object any) error {
	current := m.trim(object)
	name, err := cache.ObjectToName(current)
	if err == nil {
		m.set(name, Change[T]{Old: m.objects[name], New: current})
	}
	return err
}

func (m *mirror[T]) Delete(object any) error {
	last := m.trim(object)
	name, err := cache.ObjectToName(last)
	if err == nil {
		m.set(name, Change[T]{Old: last, Witnessed: true})
	}
	return err
}

func (m *mirror[T]) Replace(objects []any, version string) error {
	gone := maps.Clone(m.objects)
	for _, object := range objects {
		name, err := cache.ObjectToName(object)
		if err != nil {
			return err
		}
		delete(gone, name)
		m.set(name, Change[T]{Old: m.objects[name], New: m.trim(object)})
	}
	for name, last := range gone {
		m.set(name, Change[T]{Old: last})
	}
	m.reach(version, true)
	return nil
}

func (m *mirror[T]) UpdateResourceVersion(version string) { m.reach(version, false) }

func (m *mirror[T]) set(name cache.ObjectName, change Change[T]) {
	m.mu.Lock()
	world.SetIn(m.objects, name, change.New, change.New != nil)
	m.mu.Unlock()
	m.heardAt.Store(new(time.Now()))
	for _, handle := range m.handlers {
		handle(change)
	}
}

func (m *mirror[T]) reach(version string, listed bool) {
	if m.onProgress != nil {
		m.onProgress(version, listed)
	}
	m.version.Store(&version)
}

func (m *mirror[T]) synced() bool { return m.version.Load() != nil }

// Version is the resourceVersion up to which the handlers have heard of every change.
func (m *mirror[T]) Version() string { return ptr.Deref(m.version.Load(), "") }

// HeardAt is when the latest change arrived.
func (m *mirror[T]) HeardAt() time.Time { return ptr.Deref(m.heardAt.Load(), time.Time{}) }

// OnChange adds a handler, which must be quick. Call it before the cache runs.
func (m *mirror[T]) OnChange(handler func(Change[T])) { m.handlers = append(m.handlers, handler) }

// OnProgress sets the handler of each new Version. listed is true if that is a list's.
func (m *mirror[T]) OnProgress(handler func(version string, listed bool)) { m.onProgress = handler }

// Cached returns the object as last seen, or nil. Nil is no evidence that there is none.
func (m *mirror[T]) Cached(namespace, name string) *T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.objects[cache.NewObjectName(namespace, name)]
}

// Names lists what is cached.
func (m *mirror[T]) Names() (names []string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for name := range m.objects {
		names = append(names, name.Name)
	}
	return names
}
