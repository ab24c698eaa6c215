package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	policylisters "k8s.io/client-go/listers/policy/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/devices"
	"berth.dev/berth/gang-scheduler/internal/quota"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthinformers "berth.dev/berth/pkg/client/informers"
)

// suspendedIndex has the Jobs that the scheduler has suspended, under this one key.
const suspendedIndex = "suspended"

// watches reads the cluster and berth, and tells the view of each change through the inbox.
type watches struct {
	clients
	inbox      *inbox
	view       *cluster.View
	schedulers sets.Set[string]

	// devices and taintRules start when the cluster serves their APIs.
	core, devices, taintRules informers.SharedInformerFactory
	records                   berthinformers.SharedInformerFactory

	jobs    cache.Indexer
	budgets policylisters.PodDisruptionBudgetLister
	quotas  corelisters.ResourceQuotaLister

	// handled says whether the first list of each kind that the view is fed from has reached the inbox.
	handled   []cache.InformerSynced
	berthRead cache.InformerSynced
	started   atomic.Bool

	mu     sync.RWMutex
	groups map[podgroup.Kind]groupWatch
}

var _ podgroup.Objects = (*watches)(nil)

func newWatches(c clients, to *inbox, profiles *config.KubeSchedulerConfiguration) *watches {
	w := &watches{clients: c, inbox: to, schedulers: sets.New[string](), groups: map[podgroup.Kind]groupWatch{}}
	for _, profile := range profiles.Profiles {
		w.schedulers.Insert(profile.SchedulerName)
	}
	factory := func() informers.SharedInformerFactory {
		return informers.NewSharedInformerFactoryWithOptions(c.core, 0, informers.WithTransform(w.trim))
	}
	w.core, w.devices, w.taintRules = factory(), factory(), factory()
	w.records = berthinformers.NewSharedInformerFactoryWithOptions(c.berth, 0, berthinformers.WithTransform(w.trim))
	w.budgets = w.core.Policy().V1().PodDisruptionBudgets().Lister()
	w.quotas = w.core.Core().V1().ResourceQuotas().Lister()
	return w
}

func (w *watches) deviceManager(ctx context.Context) (*devices.Manager, error) {
	m, err := devices.NewManager(ctx, w.devices.Resource().V1(), w.taintRules.Resource().V1())
	if err != nil {
		return nil, err
	}
	return m, m.OnChange(w.waker())
}

// waker is for what the plugins read from the caches themselves.
func (w *watches) waker() cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { w.inbox.wake() }, UpdateFunc: func(_, _ any) { w.inbox.wake() },
		DeleteFunc: func(any) { w.inbox.wake() },
	}
}

// follow has the loop call apply with the states before and after each change. One of them may be nil.
func follow[T any](w *watches, informer cache.SharedInformer, apply func(old, now *T)) (cache.InformerSynced, error) {
	put := func(old, now any) {
		if gone, ok := old.(cache.DeletedFinalStateUnknown); ok {
			old = gone.Obj
		}
		before, _ := old.(*T)
		after, _ := now.(*T)
		w.inbox.put(func() { apply(before, after) })
	}
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(now any) { put(nil, now) }, UpdateFunc: put, DeleteFunc: func(old any) { put(old, nil) },
	})
	if err != nil {
		return nil, err
	}
	return handler.HasSynced, nil
}

func (w *watches) feed(view *cluster.View) error {
	w.view = view
	jobs := w.core.Batch().V1().Jobs().Informer()
	w.jobs = jobs.GetIndexer()
	podsRead, podsErr := follow(w, w.core.Core().V1().Pods().Informer(), w.applyPod)
	nodesRead, nodesErr := follow(w, w.core.Core().V1().Nodes().Informer(), w.applyNode)
	jobsRead, jobsErr := follow(w, jobs, w.applyJob)
	berthRead, berthErr := follow[api.Pod](w, w.records.Berth().V1alpha1().Pods().Informer(), view.SetBerthPod)
	w.handled, w.berthRead = []cache.InformerSynced{podsRead, nodesRead, jobsRead}, berthRead
	return errors.Join(podsErr, nodesErr, jobsErr, berthErr, jobs.AddIndexers(cache.Indexers{
		suspendedIndex: func(object any) ([]string, error) {
			if job, ok := object.(*batchv1.Job); ok && job.Annotations[quota.SuspendedFor] != "" {
				return []string{suspendedIndex}, nil
			}
			return nil, nil
		},
	}))
}

func (w *watches) applyPod(old, pod *corev1.Pod) {
	if old != nil && (pod == nil || pod.UID != old.UID) {
		w.view.SetPod(old.UID, nil)
	}
	if pod != nil {
		w.view.SetPod(pod.UID, pod)
	}
}

func (w *watches) applyNode(old, node *corev1.Node) {
	if node == nil {
		w.view.SetNode(old.Name, nil)
		return
	}
	w.view.SetNode(node.Name, node)
}

func (w *watches) applyJob(old, job *batchv1.Job) {
	if job == nil {
		job = old
	}
	w.view.Unsettle(podgroup.ID{Namespace: job.Namespace, Name: job.Name, Kind: podgroup.Job, UID: job.UID})
}

// run fills the caches until ctx ends.
func (w *watches) run(ctx context.Context) {
	w.core.Start(ctx.Done())
	w.records.Start(ctx.Done())
	w.core.WaitForCacheSync(ctx.Done())
	w.followDiscovery(ctx)
}

func (w *watches) clusterRead() bool {
	return w.started.Load() && !slices.ContainsFunc(w.handled, func(read cache.InformerSynced) bool { return !read() })
}

// Job gives nil for one that is not known.
func (w *watches) Job(namespace, name string) *batchv1.Job {
	object, _, _ := w.jobs.GetByKey(cache.NewObjectName(namespace, name).String()) // A cache cannot fail.
	job, _ := object.(*batchv1.Job)
	return job
}
