// Package gang is the scheduler of the pods with "schedulerName: berth-gang". It places a gang whole or not at all.
//
// It is a client of berth's public API. It packs by room and lets berth judge the rest, so that
// a wrong guess costs another try, and two copies that run at once cannot harm each other.
package gang

import (
	"context"
	"errors"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	batchlisters "k8s.io/client-go/listers/batch/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	policylisters "k8s.io/client-go/listers/policy/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"berth.dev/berth/internal/work"
	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	berthinformers "berth.dev/berth/pkg/client/informers"
	berthlisters "berth.dev/berth/pkg/client/listers/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

const (
	// gatherTime lets a burst of changes share one pass, and lookAgain is for what only time brings about.
	gatherTime = 20 * time.Millisecond
	lookAgain  = 500 * time.Millisecond
	// rightsPeriod is how long an answer about the right to preempt is used.
	rightsPeriod = 5 * time.Second
)

// scheduler belongs to the goroutine of schedule, except for wake and ready.
type scheduler struct {
	cluster   kubernetes.Interface
	api       typed.BerthV1alpha1Interface
	berth     *scheduling.Client
	preflight bool

	clusterCaches informers.SharedInformerFactory
	berthCaches   berthinformers.SharedInformerFactory
	pods          corelisters.PodLister
	nodes         corelisters.NodeLister
	jobs          batchlisters.JobLister
	budgets       policylisters.PodDisruptionBudgetLister
	records       berthlisters.PodLister
	synced        []cache.InformerSynced
	changed       chan struct{}

	broadcaster record.EventBroadcaster
	events      record.EventRecorder
	reporter    *reporter

	assumed    map[types.UID]assumption
	memories   map[id]*memory
	preempts   bool
	preemptsAt time.Time
}

func newScheduler(config *rest.Config, preflight bool) (*scheduler, error) {
	berth, err := clientset.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	s := &scheduler{
		cluster: cluster, api: berth.BerthV1alpha1(), berth: scheduling.New(berth), preflight: preflight,
		clusterCaches: informers.NewSharedInformerFactory(cluster, 0),
		berthCaches:   berthinformers.NewSharedInformerFactory(berth, 0),
		changed:       make(chan struct{}, 1), broadcaster: record.NewBroadcaster(), assumed: map[types.UID]assumption{},
	}
	s.events = s.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: schedulerName})
	s.reporter = &reporter{client: cluster, events: s.events, queue: work.NewQueue[types.UID](), due: map[types.UID]note{}}
	pods, nodes := s.clusterCaches.Core().V1().Pods(), s.clusterCaches.Core().V1().Nodes()
	jobs, budgets := s.clusterCaches.Batch().V1().Jobs(), s.clusterCaches.Policy().V1().PodDisruptionBudgets()
	records := s.berthCaches.Berth().V1alpha1().Pods()
	s.pods, s.nodes, s.jobs, s.budgets, s.records = pods.Lister(), nodes.Lister(), jobs.Lister(), budgets.Lister(),
		records.Lister()
	for _, informer := range []cache.SharedIndexInformer{
		pods.Informer(), nodes.Informer(), jobs.Informer(), budgets.Informer(), records.Informer(),
	} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { s.wake() }, UpdateFunc: func(_, _ any) { s.wake() }, DeleteFunc: func(any) { s.wake() },
		}); err != nil {
			return nil, err
		}
		s.synced = append(s.synced, informer.HasSynced)
	}
	return s, nil
}

func (s *scheduler) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// start fills the caches until ctx ends, also in a copy that is not the leader, so that it can take over at once.
func (s *scheduler) start(ctx context.Context) {
	s.clusterCaches.Start(ctx.Done())
	s.berthCaches.Start(ctx.Done())
	s.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{
		Interface: s.cluster.CoreV1().Events(metav1.NamespaceAll),
	})
}

func (s *scheduler) ready() error {
	if slices.ContainsFunc(s.synced, func(synced cache.InformerSynced) bool { return !synced() }) {
		return errors.New(
			"the pods, nodes, jobs and disruption budgets of the cluster, and berth's pods, have not all been read")
	}
	return nil
}

// schedule works until ctx ends.
func (s *scheduler) schedule(ctx context.Context) {
	go s.reporter.run(ctx)
	for cache.WaitForCacheSync(ctx.Done(), s.synced...) && ctx.Err() == nil {
		var again <-chan time.Time
		if s.pass(ctx) {
			again = time.After(lookAgain)
		}
		select {
		case <-ctx.Done():
		case <-again:
		case <-s.changed:
			time.Sleep(gatherTime)
		}
	}
}

// mayPreempt is true once artifacts/preemption is installed.
func (s *scheduler) mayPreempt(ctx context.Context) bool {
	if time.Since(s.preemptsAt) > rightsPeriod {
		review, err := s.cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{
					ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "delete", Resource: "pods"},
				},
			}, metav1.CreateOptions{})
		s.preempts, s.preemptsAt = err == nil && review.Status.Allowed, time.Now()
	}
	return s.preempts
}
