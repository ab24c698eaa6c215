// Package optional follows a resource that a cluster may not serve, or may begin or cease to serve at any time.
package optional

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// pollPeriod is how often the cluster is asked for a resource that it did not serve.
const pollPeriod = 3 * time.Second

// unserved is the resourceVersion of the empty list that stands for a resource that is not served.
const unserved = "0"

// ListWatch lists and watches all objects of a resource. While the resource is not served, it has none.
func ListWatch(client cache.Getter, resource string) *cache.ListWatch {
	served := cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything())
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := served.ListWithContext(ctx, options)
			if apierrors.IsNotFound(err) {
				return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: unserved}}, nil
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.ResourceVersion == unserved && !ptr.Deref(options.SendInitialEvents, false) {
				return untilServed(ctx, served), nil
			}
			return served.WatchWithContext(ctx, options)
		},
	}
}

// untilServed is a watch that has its informer list again once the resource is served.
func untilServed(ctx context.Context, resource *cache.ListWatch) watch.Interface {
	events := make(chan watch.Event, 1)
	watcher := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		if wait.PollUntilContextCancel(ctx, pollPeriod, false, func(ctx context.Context) (bool, error) {
			_, err := resource.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
			return err == nil || watcher.Stopping(), nil
		}) == nil {
			events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("it is served now").ErrStatus}
		}
	}()
	return watcher
}
