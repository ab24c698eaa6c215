// Package core reads the cluster's pods, nodes and volumes, from caches or live, and puts them in the terms of the
// rules.
package core

import (
	"context"
	"sync"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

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
	Nodes   *Cache[api.Host]
	Claims  *Cache[corev1.PersistentVolumeClaim]
	Volumes *Cache[corev1.PersistentVolume]
	Classes *Cache[storagev1.StorageClass]
	// Webhooks has the names of the ValidatingWebhookConfigurations.
	Webhooks *Cache[metav1.PartialObjectMetadata]
}

// New returns a cluster whose caches are empty until Run.
func New(config *rest.Config, policy Policy) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// The cluster's own priority and fairness paces this client.
	config.QPS = -1
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+
		runtime.ContentTypeJSON
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	v1 := client.CoreV1().RESTClient()
	return &Cluster{
		Client:  client,
		Policy:  policy,
		Pods:    newCache(v1, "pods", policy.PodOf),
		Nodes:   newCache(v1, "nodes", hostOf),
		Claims:  newCache(v1, "persistentvolumeclaims", trimClaim),
		Volumes: newCache(v1, "persistentvolumes", trimVolume),
		Classes: newCache(client.StorageV1().RESTClient(), "storageclasses",
			func(class *storagev1.StorageClass) *storagev1.StorageClass { return class }),
		Webhooks: newCache(client.AdmissionregistrationV1().RESTClient(), "validatingwebhookconfigurations", nameOf),
	}, nil
}

func (c *Cluster) informers() []cache.Controller {
	return []cache.Controller{
		c.Pods.informer, c.Nodes.informer, c.Claims.informer, c.Volumes.informer, c.Classes.informer, c.Webhooks.informer,
	}
}

// Run follows the cluster until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, informer := range c.informers() {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	running.Wait()
}

// AwaitSync waits until the handlers have heard of every object that was there at the start.
// It returns false if ctx ends first.
func (c *Cluster) AwaitSync(ctx context.Context) bool {
	var synced []cache.InformerSynced
	for _, informer := range c.informers() {
		synced = append(synced, informer.HasSynced)
	}
	return cache.WaitForCacheSync(ctx.Done(), synced...)
}

func hostOf(node *corev1.Node) *api.Host {
	host := &api.Host{
		Spec:   api.HostSpec{Allocatable: node.Status.Allocatable, Unschedulable: node.Spec.Unschedulable},
		Status: api.HostStatus{NodeUID: node.UID},
	}
	host.Name, host.Labels = node.Name, node.Labels
	for _, t := range node.Spec.Taints {
		host.Spec.Taints = append(host.Spec.Taints,
			api.Taint{Key: t.Key, Value: t.Value, Effect: api.TaintEffect(t.Effect), TimeAdded: t.TimeAdded})
	}
	return host
}

func trimClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim.ManagedFields = nil
	delete(claim.Annotations, corev1.LastAppliedConfigAnnotation)
	return claim
}

func trimVolume(pv *corev1.PersistentVolume) *corev1.PersistentVolume {
	pv.ManagedFields, pv.Spec.PersistentVolumeSource = nil, corev1.PersistentVolumeSource{}
	delete(pv.Annotations, corev1.LastAppliedConfigAnnotation)
	return pv
}

func nameOf(webhooks *admissionregistrationv1.ValidatingWebhookConfiguration) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: webhooks.Name}}
}
