// Package plugins runs kube-scheduler's filters, scores and reservations over a scene of the cluster's view.
package plugins

import (
	"cmp"
	"context"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	intree "k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/devices"
)

// Plugins belongs to the goroutine that owns the view.
type Plugins struct {
	View     *cluster.View
	devices  *devices.Manager
	lister   *lister
	profiles map[string]*profile
}

type profile struct {
	framework.Framework
	// allocator is nil if the profile has turned DynamicResources off, and fit if it has NodeResourcesFit's filter off.
	allocator *dynamicresources.DynamicResources
	fit       *config.NodeResourcesFitArgs
	// percentage is the share of the nodes to score, or 0 for all.
	percentage int
}

// Sources is what the plugins read and write besides the view.
type Sources struct {
	Client    kubernetes.Interface
	Informers informers.SharedInformerFactory
	Devices   *devices.Manager
	Events    events.EventRecorderLogger
}

// New asks the factory for the informers that the plugins need. The caller starts them.
func New(ctx context.Context, c *config.KubeSchedulerConfiguration, from Sources) (*Plugins, error) {
	metrics.Register()
	p := &Plugins{
		devices: from.Devices, lister: &lister{SharedLister: schedulercache.NewEmptySnapshot()},
		profiles: map[string]*profile{},
	}
	recorder := metrics.NewMetricsAsyncRecorder(1000, time.Second, ctx.Done())
	var schedulers []string
	for i, given := range c.Profiles {
		made := &profile{percentage: int(*cmp.Or(given.PercentageOfNodesToScore, c.PercentageOfNodesToScore, new(int32)))}
		var err error
		made.Framework, err = frameworkruntime.NewFramework(ctx, made.registry(), &given,
			frameworkruntime.WithClientSet(from.Client), frameworkruntime.WithInformerFactory(from.Informers),
			frameworkruntime.WithSnapshotSharedLister(p.lister), frameworkruntime.WithSharedDRAManager(from.Devices),
			frameworkruntime.WithSharedCSIManager(
				nodevolumelimits.NewCSIManager(from.Informers.Storage().V1().CSINodes().Lister())),
			frameworkruntime.WithEventRecorder(from.Events), frameworkruntime.WithMetricsRecorder(recorder),
			frameworkruntime.WithParallelism(min(int(c.Parallelism), goruntime.GOMAXPROCS(0))))
		if err != nil {
			return nil, fmt.Errorf("profiles[%d]: %w", i, err)
		}
		made.fit = fitArgs(given, made.ListPlugins())
		p.profiles[given.SchedulerName], schedulers = made, append(schedulers, given.SchedulerName)
	}
	p.View = cluster.NewView(schedulers...)
	return p, nil
}

func (p *profile) registry() frameworkruntime.Registry {
	registry := intree.NewInTreeRegistry()
	newAllocator := registry[names.DynamicResources]
	registry[names.DynamicResources] = func(ctx context.Context, args runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
		plugin, err := newAllocator(ctx, args, h)
		p.allocator, _ = plugin.(*dynamicresources.DynamicResources)
		return quietAllocator{p.allocator}, err
	}
	return registry
}

// quietAllocator lets a search take a step back. The plugin's own Unreserve writes to the cluster.
type quietAllocator struct {
	*dynamicresources.DynamicResources
}

func (quietAllocator) Unreserve(context.Context, fwk.CycleState, *corev1.Pod, string) {}

func fitArgs(given config.KubeSchedulerProfile, enabled *config.Plugins) *config.NodeResourcesFitArgs {
	for _, c := range given.PluginConfig {
		args, ok := c.Args.(*config.NodeResourcesFitArgs)
		if ok && slices.Contains(enabled.Filter.Enabled, config.Plugin{Name: names.NodeResourcesFit}) {
			return args
		}
	}
	return nil
}

// lister shows the plugins the layer that is being asked about. It has no pod groups.
type lister struct {
	fwk.SharedLister
	layer *cluster.Layer
}

func (l *lister) NodeInfos() fwk.NodeInfoLister       { return l.layer }
func (l *lister) StorageInfos() fwk.StorageInfoLister { return l.layer }

// Counted has those of a pod's requests that a node must have free. Arithmetic on them rules a node out much faster
// than the plugins do. It leaves out what the profile ignores, and what devices may provide.
func (p *Plugins) Counted(pod *framework.PodInfo) (counted []corev1.ResourceName) {
	fit := p.profiles[pod.Pod.Spec.SchedulerName].fit
	if fit == nil {
		return nil
	}
	counted = []corev1.ResourceName{
		corev1.ResourcePods, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage,
	}
	for name := range pod.CalculateResource().Resource.GetScalarResources() {
		group, _, _ := strings.Cut(string(name), "/")
		if !slices.Contains(fit.IgnoredResources, string(name)) && !slices.Contains(fit.IgnoredResourceGroups, group) &&
			!p.isDevice(name) {
			counted = append(counted, name)
		}
	}
	return slices.DeleteFunc(counted, func(name corev1.ResourceName) bool { return cluster.Request(pod, name) <= 0 })
}

func (p *Plugins) isDevice(name corev1.ResourceName) bool {
	return p.devices.DeviceClassResolver().GetDeviceClass(name) != nil
}

// UsesDevices reports whether a pod may need a ResourceClaim.
func (p *Plugins) UsesDevices(pod *framework.PodInfo) bool {
	for name := range pod.CalculateResource().Resource.GetScalarResources() {
		if p.isDevice(name) {
			return true
		}
	}
	return len(pod.Pod.Spec.ResourceClaims) > 0
}

// NodesToScore is how many of some nodes the pod's profile wants scored.
func (p *Plugins) NodesToScore(pod *corev1.Pod, nodes int) int {
	const atLeast = 100 // As in kube-scheduler.
	return max(nodes*cmp.Or(p.profiles[pod.Spec.SchedulerName].percentage, 100)/100, atLeast)
}
