// Package core reads the cluster's pods, nodes and volumes, from caches or live, and puts them in the terms of the
// rules.
package core

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CallTimeout bounds each call to the cluster. It outlasts the slowest admission webhook allowed.
const CallTimeout = 35 * time.Second

// FieldManager owns the fields that berth writes in the cluster.
const FieldManager = "berth"

// Cluster is the cluster as berth sees it.
type Cluster struct {
	Client kubernetes.Interface
	Policy

	Pods *Cache[Pod]
	// Nodes has each node in the form of its Host.
	Nodes        *Cache[api.Host]
	Claims       *Cache[corev1.PersistentVolumeClaim]
	Volumes      *Cache[corev1.PersistentVolume]
	Classes      *Cache[storagev1.StorageClass]
	DeviceClaims *Cache[resourcev1.ResourceClaim]
	Namespaces   *Cache[corev1.Namespace]
	Webhooks     *Cache[Webhooks]

	// Clock is the cluster's, by which deliveries are timed.
	Clock *Clock

	caches []follower
	onFact func(old, current world.Object)
}

// follower is a Cache of any kind.
type follower interface {
	run(context.Context)
	synced() bool
}

// New returns a cluster whose caches are empty until Run.
func New(config *rest.Config, policy Policy) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// The cluster's own priority and fairness paces this client.
	config.QPS = -1
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	clock := newClock()
	config.Wrap(clock.readingReplies)
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	v1, storage, devices := client.CoreV1().RESTClient(), client.StorageV1().RESTClient(), client.ResourceV1().RESTClient()
	c := &Cluster{
		Client: client, Policy: policy, Clock: clock,
		Pods:     newCache(v1, "pods", policy.PodOf),
		Nodes:    newCache(v1, "nodes", hostOf),
		Webhooks: newCache(client.AdmissionregistrationV1().RESTClient(), "validatingwebhookconfigurations", webhooksOf),
	}
	c.Pods.read = policy.readPod
	c.caches = []follower{c.Pods, c.Nodes, c.Webhooks}
	c.Claims = follow(c, v1, "persistentvolumeclaims", withoutHistory[corev1.PersistentVolumeClaim])
	c.Volumes = follow(c, v1, "persistentvolumes", trimVolume)
	c.Classes = follow(c, storage, "storageclasses", withoutHistory[storagev1.StorageClass])
	c.Namespaces = follow(c, v1, "namespaces", withoutHistory[corev1.Namespace])
	follow(c, storage, "csinodes", withoutHistory[storagev1.CSINode])
	follow(c, storage, "csidrivers", withoutHistory[storagev1.CSIDriver])
	follow(c, storage, "csistoragecapacities", withoutHistory[storagev1.CSIStorageCapacity])
	follow(c, storage, "volumeattachments", trimAttachment)
	c.DeviceClaims = follow(c, devices, "resourceclaims", trimDeviceClaim)
	follow(c, devices, "resourceslices", trimSlice)
	follow(c, devices, "deviceclasses", withoutHistory[resourcev1.DeviceClass])
	return c, nil
}

// follow caches a resource whose objects the rules index as they are.
func follow[T any, P interface {
	*T
	world.Object
}](c *Cluster, client rest.Interface, resource string, trim func(P) *T) *Cache[T] {
	objects := newCache(client, resource, trim)
	c.caches = append(c.caches, objects)
	// The rules forget an object by the pointer that they were given, and a deletion brings another.
	told := map[cache.ObjectName]world.Object{}
	objects.OnChange(func(change Change[T]) {
		name := cache.MetaObjectToName(P(change.Latest()))
		old, current := told[name], world.Object(nil)
		if change.New != nil {
			current = P(change.New)
		}
		world.SetIn(told, name, current, current != nil)
		c.onFact(old, current)
	})
	return objects
}

// OnFact sets the handler, which must be quick, of changes to all that the rules index besides pods and nodes.
func (c *Cluster) OnFact(handler func(old, current world.Object)) { c.onFact = handler }

// Start follows the cluster until ctx ends. It returns once the handlers have heard of every
// object that was there at the start, or with false if ctx ends first.
func (c *Cluster) Start(ctx context.Context, running *sync.WaitGroup) bool {
	var synced []cache.InformerSynced
	for _, each := range c.caches {
		running.Go(func() { each.run(ctx) })
		synced = append(synced, each.synced)
	}
	return cache.WaitForCacheSync(ctx.Done(), synced...)
}
