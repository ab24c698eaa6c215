package traffic

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/model"
)

// watchSeconds is short so that bookmarks come, which the server sends just before a watch ends.
const watchSeconds = 3

// watcher follows one resource. It keeps hanging up, and resumes from its last event on any replica.
type watcher struct {
	run      *Run
	resource model.Resource
	random   *rand.Rand
	// position is guarded by the run's lock.
	position int64
}

func (w *watcher) follow(ctx context.Context) {
	for position := w.position; ctx.Err() == nil; {
		number := w.random.IntN(len(w.run.replicas))
		replica := w.run.replicas[number]
		session, err := w.watch(ctx, replica, position)
		session.Replica, session.Expired = number, apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		if n := len(session.Events); n > 0 {
			position = session.Events[n-1].Version
		}
		if session.Expired {
			position = w.relist(ctx, replica, position)
		} else if err != nil {
			w.run.readFailed(err)
			pause(ctx, failurePause)
		}
		w.run.locked(func() {
			w.position = position
			w.run.history.Watches = append(w.run.history.Watches, session)
		})
	}
}

// relist finds a new start, after a replica has said that the old one is gone. The history judges whether it may.
func (w *watcher) relist(ctx context.Context, replica rest.Interface, position int64) int64 {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, _ := caller{w.run.worlds[0], replica, w.run.began}.list(ctx, w.resource, false)
	return max(position, list.Version)
}

func (w *watcher) watch(ctx context.Context, replica rest.Interface, from int64) (history.Watch, error) {
	ctx, cancel := context.WithTimeout(ctx, (watchSeconds+1)*time.Second)
	defer cancel()
	session := history.Watch{Resource: w.resource, From: from}
	stream, err := replica.Get().MaxRetries(0).Resource(string(w.resource)).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(watchSeconds)).
		Param("labelSelector", runLabel+"="+w.run.options.Name).
		Param("resourceVersion", strconv.FormatInt(from, 10)).Watch(ctx)
	if err != nil {
		return session, err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return session, apierrors.FromObject(event.Object)
		}
		object, _ := summarize(event.Object, w.run.began)
		session.Events = append(session.Events, history.Event{Type: history.EventType(event.Type), Object: object})
		insideCommit := object.Version&history.LastIndex != history.LastIndex
		hangUp := w.random.IntN(16) == 0 || insideCommit && w.random.IntN(2) == 0
		if hangUp && (!w.run.options.FullSpeed || w.random.IntN(32) == 0) || w.run.draining.Load() {
			break
		}
	}
	return session, nil
}
