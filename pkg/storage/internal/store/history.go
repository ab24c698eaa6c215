package store

import (
	"strconv"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
)

const (
	// leastHistory is the events of two of the largest transactions.
	leastHistory = 8192
	// historyBytes is the stored size of the events that the cache should keep. It may keep up to maxHistoryBytes.
	historyBytes    = 64 << 20
	maxHistoryBytes = 4 * historyBytes
	relayBuffer     = 100
)

// history bounds the events that a watch cache keeps for watches to resume from. There is no use in more of them than
// there are objects, because a watcher that is further behind is better off with a new list.
//
// The cache has no setting for this: it keeps up to 102,400 events, of any size, that were recorded within its window.
// So while events come faster than the bound allows, history dates them ahead, and the window closes on them sooner.
// The one side effect is that the cache's histogram of dispatch times reads too low meanwhile.
//
// The cache drops events only once its ring is full, so large events could fill the slots that small ones have added.
// Before they pass maxHistoryBytes, history ends the cache's watch. The cache then lists again, and keeps no event.
type history struct {
	window time.Duration
	// hold exchanges an object for the same one that is in memory already.
	hold func(runtime.Object) runtime.Object

	mu      sync.Mutex
	objects int64
	latest  time.Time
	// coming has the runs of events that are on their way to the cache.
	coming []run
	ring   ring
}

// run is some events, up to a version, and their mean size.
type run struct{ lastVersion, eventBytes int64 }

// bound passes on a watch of the cache's own. One that starts with every object starts the count again.
func (h *history) bound(events watch.Interface, fromScratch bool) watch.Interface {
	h.mu.Lock()
	defer h.mu.Unlock()
	if fromScratch {
		h.objects = 0
		h.ring.clear()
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
			case out <- h.pass(h.held(event)):
			case <-bounded.StopChan():
			}
		}
	}()
	return bounded
}

// held gives an event the object that the cache is to keep. Of a deletion it keeps none.
func (h *history) held(event watch.Event) watch.Event {
	if event.Type != watch.Added && event.Type != watch.Modified {
		return event
	}
	if timed, ok := event.Object.(storage.WatchEventWithRecordTime); ok {
		event.Object = dated{h.hold(timed.Unwrap()), timed.RecordTime()}
	} else {
		event.Object = h.hold(event.Object)
	}
	return event
}

// measure hears of events before the cache's watch does.
func (h *history) measure(events []*clientv3.Event) {
	var bytes int
	for _, event := range events {
		bytes += len(event.Kv.Value)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.coming = append(h.coming, run{events[len(events)-1].Kv.ModRevision, int64(bytes / len(events))})
}

func (h *history) sizeOf(event dated) int64 {
	version, _ := strconv.ParseInt(event.GetObjectMeta().GetResourceVersion(), 10, 64)
	for len(h.coming) > 1 && h.coming[0].lastVersion < version {
		h.coming = h.coming[1:]
	}
	if len(h.coming) == 0 {
		return 0
	}
	return h.coming[0].eventBytes
}

// pass returns the event as the cache is to get it.
func (h *history) pass(event watch.Event) watch.Event {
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
	redated := dated{timed.Unwrap(), timed.RecordTime()}
	size := h.sizeOf(redated)
	kept := min(max(leastHistory, h.objects), historyBytes/max(1, size))
	if next := h.latest.Add(h.window / time.Duration(max(1, kept))); next.After(redated.at) {
		redated.at = next
	}
	h.latest, event.Object = redated.at, redated
	if h.ring.add(redated.at, size, h.window); h.ring.bytes > maxHistoryBytes {
		h.ring.clear()
		return watch.Event{Type: watch.Error, Object: statusOf(apierrors.NewResourceExpired("the history is too large"))}
	}
	return event
}

type dated struct {
	runtime.Object
	at time.Time
}

func (d dated) RecordTime() time.Time  { return d.at }
func (d dated) Unwrap() runtime.Object { return d.Object }

func (d dated) GetObjectMeta() metav1.Object {
	object, _ := meta.Accessor(d.Object) // Every stored kind has metadata.
	return object
}
