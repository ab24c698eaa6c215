package core

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/server/cluster/optional"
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
	*mirror[T]
	client   rest.Interface
	resource string
	example  runtime.Object
	read     func(context.Context, *rest.Request) (*T, error)
	relist   chan struct{}
}

// newCache keeps what trim makes of each object. That must have the object's name and namespace.
func newCache[T, S any, P interface {
	*S
	runtime.Object
}](client rest.Interface, resource string, trim func(P) *T) *Cache[T] {
	c := &Cache[T]{client: client, resource: resource, example: P(new(S)), relist: make(chan struct{}, 1)}
	c.read = func(ctx context.Context, request *rest.Request) (*T, error) {
		object := P(new(S))
		if err := request.Do(ctx).Into(object); err != nil {
			return nil, err
		}
		return trim(object), nil
	}
	c.mirror = &mirror[T]{objects: map[cache.ObjectName]*T{}, trim: func(object any) *T {
		if whole, ok := object.(P); ok {
			return trim(whole)
		}
		return object.(*T)
	}}
	return c
}

// run follows the resource until ctx ends.
func (c *Cache[T]) run(ctx context.Context) {
	for ctx.Err() == nil {
		following, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			select {
			case <-c.relist:
			case <-following.Done():
			}
		}()
		cache.NewReflector(listWatch(c.client, c.resource), c.example, c.mirror, 0).RunWithContext(following)
	}
}

// Relist has the cache start again from a list, whatever version it has reached. It does not wait.
func (c *Cache[T]) Relist() {
	select {
	case c.relist <- struct{}{}:
	default:
	}
}

// CurrentVersion asks the cluster which resourceVersion it has reached.
func (c *Cache[T]) CurrentVersion(ctx context.Context) (string, error) {
	list, err := c.client.Get().Namespace(metav1.NamespaceSystem).Resource(c.resource).Timeout(CallTimeout).
		Param("fieldSelector", "metadata.name=none").Do(ctx).Get()
	if err != nil {
		return "", err
	}
	return meta.NewAccessor().ResourceVersion(list)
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

// Live asks the cluster for the object. It returns nil if there is none.
func (c *Cache[T]) Live(ctx context.Context, namespace, name string) (*T, error) {
	if name == "" || len(rest.IsValidPathSegmentName(name))+len(rest.IsValidPathSegmentName(namespace)) > 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	object, err := c.read(ctx,
		c.client.Get().NamespaceIfScoped(namespace, namespace != "").Resource(c.resource).Name(name))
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
