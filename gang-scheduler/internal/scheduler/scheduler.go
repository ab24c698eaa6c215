// Package scheduler is the loop of berth-gang-scheduler, and all its I/O. It feeds the view from watches, runs the
// queue's passes, and carries out what they decide.
//
// It is a client of berth's public API. berth checks every commit, so a stale view costs another try, and two copies
// that run at once cannot harm each other.
package scheduler

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/devices"
	"berth.dev/berth/gang-scheduler/internal/plugins"
	"berth.dev/berth/gang-scheduler/internal/queue"
	"berth.dev/berth/internal/client/podgroup"
	"berth.dev/berth/pkg/client/clientset"
)

const (
	// gatherTime lets a burst of changes share one pass, and lookAgain is for what only time brings about.
	gatherTime = 20 * time.Millisecond
	lookAgain  = 500 * time.Millisecond
)

// clients reach the cluster, and berth through it.
type clients struct {
	core    kubernetes.Interface
	dynamic dynamic.Interface
	berth   clientset.Interface
	events  record.EventRecorderLogger
}

// scheduler belongs to the goroutine of loop. Others reach it through inbox and leading.
type scheduler struct {
	clients
	inbox   *inbox
	leading atomic.Bool

	watches *watches
	devices *devices.Manager
	view    *cluster.View
	queue   *queue.Queue
	sender  *sender
	writer  *writer
	rights  rights
	began   time.Time

	// unanswered has the time at which each commit was sent, and answered that of the last answer.
	unanswered map[*queue.Commit]time.Time
	answered   time.Time
	// abandoned has the time from which a pod's leftover devices may be released.
	abandoned map[types.UID]time.Time
}

func newScheduler(
	ctx context.Context, config *rest.Config, profiles *config.KubeSchedulerConfiguration, preflight bool,
) (*scheduler, error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &scheduler{
		clients: c, inbox: &inbox{changed: make(chan struct{}, 1)}, sender: newSender(c, preflight), writer: newWriter(),
		began: time.Now(), unanswered: map[*queue.Commit]time.Time{}, abandoned: map[types.UID]time.Time{},
	}
	s.watches = newWatches(c, s.inbox, profiles)
	if s.devices, err = s.watches.deviceManager(ctx); err != nil {
		return nil, err
	}
	p, err := plugins.New(ctx, profiles, plugins.Sources{
		Client: c.core, Informers: s.watches.core, Devices: s.devices,
		Events: record.NewEventRecorderAdapter(c.events),
	})
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	s.view, s.queue = p.View, queue.New(p, s.watches)
	return s, s.watches.feed(s.view)
}

func connect(ctx context.Context, config *rest.Config) (c clients, err error) {
	if c.berth, err = clientset.NewForConfig(config); err != nil {
		return c, err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return c, err
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	if c.core, err = kubernetes.NewForConfig(config); err != nil {
		return c, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: c.core.CoreV1().Events("")})
	c.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: podgroup.SchedulerName})
	return c, nil
}

// loop works until ctx ends. A copy that does not lead keeps its view current, so that it can take over at once.
func (s *scheduler) loop(ctx context.Context) {
	go s.writer.run(ctx)
	for ctx.Err() == nil {
		began := time.Now()
		// What had been read before the inbox is emptied is in the view afterwards.
		clusterRead, berthRead := s.watches.clusterRead(), s.watches.berthRead()
		s.inbox.empty()
		if s.leading.Load() && clusterRead {
			s.pass(ctx, berthRead)
		}
		// Resting for as long as it has worked leaves the watches their share of a busy machine.
		time.Sleep(min(max(time.Since(began), gatherTime), lookAgain))
		select {
		case <-ctx.Done():
		case <-s.inbox.changed:
		case <-time.After(lookAgain):
		}
	}
}

func (s *scheduler) pass(ctx context.Context, berthRead bool) {
	now := time.Now()
	if !berthRead {
		s.reportAbsence()
		return
	}
	var standings []queue.Standing
	if changed := s.view.Unsettled(); !s.queue.Idle() {
		budgets, _ := s.watches.budgets.List(labels.Everything()) // A cache cannot fail.
		standings = s.queue.Pass(ctx, queue.Input{
			Now: now, MayPreempt: s.rights.mayPreempt(ctx, s.core), Budgets: budgets, Releasing: s.releaseDevices(now),
			Send: func(c *queue.Commit) { s.send(ctx, c) },
		})
		s.report(standings, now)
		s.keepPodGroups(changed, standings, now)
		s.finishEvictions(changed)
	}
	s.admitVolcanoGroups()
	s.shareQuotas(standings, now)
	waiting := sets.New[podgroup.ID]()
	for _, standing := range standings {
		if standing.Reason != podgroup.ReasonCommitted {
			waiting.Insert(standing.Gang.ID)
		}
	}
	waitingGangs.Set(float64(len(waiting)))
}

func (s *scheduler) send(ctx context.Context, c *queue.Commit) {
	s.unanswered[c] = time.Now()
	go func() {
		answer := s.sender.send(ctx, c)
		s.inbox.put(func() {
			s.answered = time.Now()
			delete(s.unanswered, c)
			s.queue.Finish(ctx, c, answer, s.answered)
			s.noteAbandoned(c, answer)
		})
	}()
}

// inbox carries work to the loop from other goroutines, in order.
type inbox struct {
	mu      sync.Mutex
	work    []func()
	changed chan struct{}
}

func (i *inbox) put(work func()) {
	i.mu.Lock()
	i.work = append(i.work, work)
	i.mu.Unlock()
	i.wake()
}

func (i *inbox) wake() {
	select {
	case i.changed <- struct{}{}:
	default:
	}
}

func (i *inbox) empty() {
	i.mu.Lock()
	work := i.work
	i.work = nil
	i.mu.Unlock()
	for _, do := range work {
		do()
	}
}
