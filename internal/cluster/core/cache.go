package core

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/cluster/optional"
)

// Change is an object before and after something happened to it. Either may be nil, and their UIDs may differ.
type Change[T any] struct {
	Old, New *T
	// Witnessed is true if the cluster itself reported a deletion. Old is then the object's last state.
	Witnessed bool
}

// Latest is the object as it is, or as it last was.
func (c Change[T]) Latest() *T { return cmp.Or(c.New, c.Old) }

// Cache follows one resource, keeping each object in the form T. What it returns must not be changed.
type Cache[T any] struct {
	store    cache.Store
	informer cache.Controller
	get      func(namespace, name string) *rest.Request
	read     func(context.Context, *rest.Request) (*T, error)
	handlers []func(Change[T])
	heardAt  atomic.Pointer[time.Time]
}

// newCache keeps what trim makes of each object. That must have the object's name and namespace.
func newCache[T, S any, P interface {
	*S
	runtime.Object
}](client rest.Interface, resource string, trim func(P) *T) *Cache[T] {
	c := &Cache[T]{}
	c.get = func(namespace, name string) *rest.Request {
		return client.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).Name(name)
	}
	c.read = func(ctx context.Context, request *rest.Request) (*T, error) {
		object := P(new(S))
		if err := request.Do(ctx).Into(object); err != nil {
			return nil, err
		}
		return trim(object), nil
	}
	c.store, c.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: listWatch(client, resource),
		ObjectType:    P(new(S)),
		Transform: func(object any) (any, error) {
			if whole, ok := object.(P); ok {
				return trim(whole), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { c.tell(Change[T]{New: object.(*T)}) },
			UpdateFunc: func(old, object any) { c.tell(Change[T]{Old: old.(*T), New: object.(*T)}) },
			DeleteFunc: c.deleted,
		},
	})
	return c
}

// listWatch takes a resource outside the core group to be empty while it is not served.
func listWatch(client rest.Interface, resource string) cache.ListerWatcher {
	if client.APIVersion().Group == corev1.GroupName {
		return cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything())
	}
	return optional.ListWatch(client, resource)
}

// isGone reports whether the cluster said that the named object does not exist.
// A 404 from something in between does not count.
func isGone(err error, name string) bool {
	status, ok := err.(apierrors.APIStatus)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.Status().Details != nil && status.Status().Details.Name == name
}

func (c *Cache[T]) deleted(object any) {
	missed, inferred := object.(cache.DeletedFinalStateUnknown)
	if inferred {
		object = missed.Obj
	}
	if old, ok := object.(*T); ok {
		c.tell(Change[T]{Old: old, Witnessed: !inferred})
	}
}

func (c *Cache[T]) tell(change Change[T]) {
	c.heardAt.Store(new(time.Now()))
	for _, handle := range c.handlers {
		handle(change)
	}
}

// HeardAt is when the latest change arrived.
func (c *Cache[T]) HeardAt() time.Time { return ptr.Deref(c.heardAt.Load(), time.Time{}) }

// OnChange adds a handler, which must be quick. Call it before the cache runs.
func (c *Cache[T]) OnChange(handler func(Change[T])) { c.handlers = append(c.handlers, handler) }

// Cached returns the object as last seen, or nil. Nil is no evidence that there is none.
func (c *Cache[T]) Cached(namespace, name string) *T {
	object, _, _ := c.store.GetByKey(cache.NewObjectName(namespace, name).String()) // A store in memory cannot fail.
	found, _ := object.(*T)
	return found
}

// Live asks the cluster for the object. It returns nil if there is none.
func (c *Cache[T]) Live(ctx context.Context, namespace, name string) (*T, error) {
	if name == "" || len(rest.IsValidPathSegmentName(name))+len(rest.IsValidPathSegmentName(namespace)) > 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	object, err := c.read(ctx, c.get(namespace, name))
	if isGone(err, name) {
		return nil, nil
	}
	return object, err
}

// Freshness says where an object is to be taken from.
type Freshness bool

// The two places.
const (
	FromCache   Freshness = false
	FromCluster Freshness = true
)

// Get is Cached or Live.
func (c *Cache[T]) Get(ctx context.Context, from Freshness, namespace, name string) (*T, error) {
	if from == FromCluster {
		return c.Live(ctx, namespace, name)
	}
	return c.Cached(namespace, name), nil
}

// Keys lists what is cached, as name or namespace/name.
func (c *Cache[T]) Keys() []string { return c.store.ListKeys() }
