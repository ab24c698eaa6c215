package scheduler

import (
	"cmp"
	"context"
	"errors"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/client/podgroup"
)

// discoveryPeriod is how soon an API is noticed that the cluster begins to serve.
const discoveryPeriod = 5 * time.Second

// groupWatch reads the objects of one kind of gang.
type groupWatch struct {
	resource schema.GroupVersionResource
	store    cache.Store
	stop     context.CancelFunc
}

// followDiscovery watches each optional API from when the cluster serves it. Scheduling begins after its first round.
func (w *watches) followDiscovery(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := w.discover(ctx); err != nil {
			klog.ErrorS(err, "Cannot ask the cluster which APIs it serves")
			return
		}
		w.started.Store(true)
		w.inbox.wake()
	}, discoveryPeriod)
}

func (w *watches) discover(ctx context.Context) (failed error) {
	known := map[schema.GroupVersion][]metav1.APIResource{}
	list := func(gv schema.GroupVersion) []metav1.APIResource {
		if _, asked := known[gv]; !asked {
			served, err := w.clients.core.Discovery().ServerResourcesForGroupVersion(gv.String())
			if known[gv] = cmp.Or(served, &metav1.APIResourceList{}).APIResources; !apierrors.IsNotFound(err) {
				failed = errors.Join(failed, err)
			}
		}
		return known[gv]
	}
	for resource, factory := range map[string]informers.SharedInformerFactory{
		"resourceclaims": w.devices, "devicetaintrules": w.taintRules,
	} {
		if _, ok := (podgroup.API{Group: resourcev1.GroupName, Resource: resource, Versions: []string{"v1"}}).In(list); ok {
			factory.Start(ctx.Done())
			factory.WaitForCacheSync(ctx.Done())
		}
	}
	for kind, api := range podgroup.APIs {
		if resource, _ := api.In(list); failed == nil && resource != w.group(kind).resource {
			failed = w.watchGroups(ctx, kind, resource)
		}
	}
	return failed
}

// watchGroups replaces the watch of one kind. The resource is empty if the cluster has stopped serving it.
func (w *watches) watchGroups(ctx context.Context, kind podgroup.Kind, resource schema.GroupVersionResource) error {
	next := groupWatch{resource: resource}
	if !resource.Empty() {
		informer := dynamicinformer.NewFilteredDynamicInformer(w.dynamic, resource, metav1.NamespaceAll, 0, nil, nil).
			Informer()
		_, err := follow(w, informer, func(old, now *podgroup.Object) {
			object := cmp.Or(now, old)
			w.view.Unsettle(podgroup.ID{Namespace: object.Namespace, Name: object.Name, Kind: kind})
		})
		if err := errors.Join(err, informer.SetTransform(w.trim)); err != nil {
			return err
		}
		running, stop := context.WithCancel(ctx)
		next.store, next.stop = informer.GetStore(), stop
		go informer.RunWithContext(running)
		// One that cannot be read must not stop the gangs of other kinds.
		patience, cancel := context.WithTimeout(ctx, discoveryPeriod)
		defer cancel()
		cache.WaitForCacheSync(patience.Done(), informer.HasSynced)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.groups[kind]; old.stop != nil {
		old.stop()
	}
	w.groups[kind] = next
	return nil
}

func (w *watches) group(kind podgroup.Kind) groupWatch {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.groups[kind]
}

// Object gives nil for one that is not known.
func (w *watches) Object(kind podgroup.Kind, namespace, name string) *podgroup.Object {
	store := w.group(kind).store
	if store == nil {
		return nil
	}
	found, _, _ := store.GetByKey(cache.NewObjectName(namespace, name).String()) // A cache cannot fail.
	object, _ := found.(*podgroup.Object)
	return object
}
