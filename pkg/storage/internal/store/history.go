package store

import (
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
)

const (
	// leastHistory is the events of two of the largest transactions.
	leastHistory = 8192
	// historyBytes is a limit on the stored size of those events, of which the cache may keep up to four times as much.
	historyBytes = 64 << 20
	relayBuffer  = 100
)

// history bounds the events that a watch cache keeps for watches to resume from. There is no use in more of them than
// there are objects, because a watcher that is further behind is better off with a new list.
//
// The cache has no setting for this: it keeps up to 102,400 events, of any size, that were recorded within its window.
// So while events come faster than the bound allows, history dates them ahead, and the window closes on them sooner.
// It drops events only once its ring is full, so large events may first fill the slots that small ones have added.
// The one side effect is that the cache's histogram of dispatch times reads too low meanwhile.
type history struct {
	window time.Duration
	// eventBytes is the mean size of the latest events.
	eventBytes atomic.Int64

	// mu is for the moment when one of the cache's watches follows another.
	mu      sync.Mutex
	objects int64
	latest  time.Time
}

// bound passes on a watch of the cache's own. One that starts with every object starts the count again.
func (h *history) bound(events watch.Interface, fromScratch bool) watch.Interface {
	h.mu.Lock()
	defer h.mu.Unlock()
	if fromScratch {
		h.objects = 0
	}
	// watch.Filter would have no buffer, and would never end if it were stopped with an event in hand.
	out := make(chan watch.Event, relayBuffer)
	bounded := watch.NewProxyWatcher(out)
	go func() {
		<-bounded.StopChan()
		events.Stop()
	}()
	go func() {
		defer close(out)
		for event := range events.ResultChan() {
			select {
			case out <- h.date(event):
			case <-bounded.StopChan():
			}
		}
	}()
	return bounded
}

func (h *history) measure(events []*clientv3.Event) {
	var bytes int
	for _, event := range events {
		bytes += len(event.Kv.Value)
	}
	h.eventBytes.Store(int64(bytes / len(events)))
}

func (h *history) date(event watch.Event) watch.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch event.Type {
	case watch.Added:
		h.objects++
	case watch.Deleted:
		h.objects--
	}
	// The events for the objects that exist at the start have no time.
	timed, ok := event.Object.(storage.WatchEventWithRecordTime)
	if !ok || event.Type == watch.Bookmark {
		return event
	}
	kept := min(max(leastHistory, h.objects), historyBytes/max(1, h.eventBytes.Load()))
	if h.latest = h.latest.Add(h.window / time.Duration(max(1, kept))); h.latest.After(timed.RecordTime()) {
		event.Object = dated{timed, h.latest}
	} else {
		h.latest = timed.RecordTime()
	}
	return event
}

type dated struct {
	storage.WatchEventWithRecordTime
	at time.Time
}

func (d dated) RecordTime() time.Time { return d.at }

func (d dated) GetObjectMeta() metav1.Object {
	object, _ := meta.Accessor(d.Unwrap()) // Every stored kind has metadata.
	return object
}
