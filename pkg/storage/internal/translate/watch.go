package translate

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/rv"
)

// leaderlessPause holds back the end of a watch that an etcd without a leader has turned away. A watch cache asks again
// at once, and logs each refusal.
const leaderlessPause = 250 * time.Millisecond

type watcher struct {
	clientv3.Watcher
	prefix string
	cache  *Cache
}

// Watch always watches the whole resource, because a delete leaves no value to
// hold its index: that is known only from its place among the revision's events.
func (w *watcher) Watch(ctx context.Context, key string, options ...clientv3.OpOption) clientv3.WatchChan {
	asked := clientv3.OpWatch(key, options...)
	actual := []clientv3.OpOption{clientv3.WithPrefix(), clientv3.WithRev(revisionOf(asked.Rev()))}
	if w.cache == nil {
		actual = append(actual, clientv3.WithPrevKV())
	}
	if asked.IsProgressNotify() {
		actual = append(actual, clientv3.WithProgressNotify())
	}
	ctx, cancel := context.WithCancel(ctx)
	in, out := w.Watcher.Watch(ctx, w.prefix, actual...), make(chan clientv3.WatchResponse)
	go func() {
		defer close(out)
		defer cancel()
		w.forward(ctx, asked, in, out)
	}()
	return out
}

func (w *watcher) forward(
	ctx context.Context, asked clientv3.Op, in clientv3.WatchChan, out chan<- clientv3.WatchResponse,
) {
	for response := range in {
		if conn.Is(response.Err(), rpctypes.ErrNoLeader) {
			time.Sleep(leaderlessPause)
		}
		response.Header = versionHeader(response.Header)
		response.CompactRevision = rv.Whole(response.CompactRevision)
		if len(response.Events) > 0 {
			var usable bool
			response.Events, usable = w.translate(ctx, asked, response.Events)
			if !usable {
				// Reported as compaction, it becomes a 410, after which a watcher lists again.
				response.Canceled, response.CompactRevision = true, max(1, asked.Rev())
			} else if len(response.Events) == 0 {
				continue // an empty response would read as a progress report
			}
		}
		if len(response.Events) > 0 && w.cache != nil {
			w.cache.Passing(response.Events)
		}
		select {
		case out <- response:
		case <-ctx.Done():
			return
		}
		if response.Canceled {
			return
		}
	}
}

// translate numbers events and keeps those that were asked for. It reports
// false if they cannot be delivered faithfully.
func (w *watcher) translate(
	ctx context.Context, asked clientv3.Op, events []*clientv3.Event,
) ([]*clientv3.Event, bool) {
	if !number(events) {
		return nil, false
	}
	kept := events[:0]
	for _, event := range events {
		if event.Kv.ModRevision < asked.Rev() || !covers(asked, event.Kv.Key) {
			continue
		}
		if !event.IsCreate() && !w.fillPrevious(ctx, event) {
			return nil, false
		}
		kept = append(kept, event)
	}
	return kept, true
}

// number relies on etcd never splitting a revision between responses. It fails
// on one with too many deletes to number, which only another writer can make.
func number(events []*clientv3.Event) bool {
	var revision int64
	var following int
	for i := len(events) - 1; i >= 0; i-- {
		event := events[i]
		if event.Kv.ModRevision != revision {
			revision, following = event.Kv.ModRevision, 0
		}
		if following >= rv.MaxObjects {
			return false
		}
		if event.Type == clientv3.EventTypeDelete {
			event.Kv.ModRevision = rv.At(revision, rv.Index(following))
		} else {
			versionPair(event.Kv)
		}
		following++
	}
	return true
}

func (w *watcher) fillPrevious(ctx context.Context, event *clientv3.Event) bool {
	if w.cache == nil {
		if event.PrevKv == nil {
			return false // the watch began in the compacted revision
		}
		versionPair(event.PrevKv)
		return true
	}
	event.PrevKv = &mvccpb.KeyValue{}
	if event.Type != clientv3.EventTypeDelete {
		return true
	}
	var err error
	if event.PrevKv.Value, err = w.cache.Tombstone(ctx, event.Kv.Key); err != nil {
		klog.ErrorS(err, "Cannot pass a deletion to the watch cache", "key", string(event.Kv.Key))
	}
	return err == nil
}

func covers(asked clientv3.Op, key []byte) bool {
	if len(asked.RangeBytes()) == 0 {
		return bytes.Equal(key, asked.KeyBytes())
	}
	return bytes.Compare(key, asked.KeyBytes()) >= 0 && bytes.Compare(key, asked.RangeBytes()) < 0
}
