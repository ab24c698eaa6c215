package store

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
)

// wholeStreams serves a streaming list as a whole list followed by a watch. The
// cache would start from wherever it stood, and a filtered watcher could not
// tell when the rest of that transaction had passed.
type wholeStreams struct {
	wholeLists
	newObject, newList func() runtime.Object
}

func (s wholeStreams) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	if !ptr.Deref(opts.SendInitialEvents, false) || !opts.Predicate.AllowWatchBookmarks || !opts.Recursive {
		return s.wholeLists.Watch(ctx, key, opts)
	}
	opts.SendInitialEvents, opts.ResourceVersionMatch = nil, ""
	opts.Predicate.Limit, opts.Predicate.Continue = 0, ""
	list := s.newList()
	listErr := s.GetList(ctx, key, opts, list)
	// Clients expect to hear of a version from the future in an event.
	if listErr != nil && !storage.IsTooLargeResourceVersion(listErr) {
		return nil, listErr
	}
	ctx, cancel := context.WithCancel(ctx)
	out := &stream{events: make(chan watch.Event, streamBuffer), done: ctx.Done(), stop: cancel}
	go func() {
		defer close(out.events)
		defer cancel()
		if listErr != nil {
			out.fail(listErr)
			return
		}
		if err := s.listThenWatch(ctx, key, opts, list, out); err != nil {
			out.fail(err)
		}
	}()
	return out, nil
}

func (s wholeStreams) listThenWatch(
	ctx context.Context, key string, opts storage.ListOptions, list runtime.Object, out *stream,
) error {
	var err error
	if opts.ResourceVersion, err = s.sendList(list, out); err != nil {
		return err
	}
	changes, err := s.wholeLists.Watch(ctx, key, opts)
	if err != nil {
		return err
	}
	defer changes.Stop()
	for event := range changes.ResultChan() {
		if err := out.send(event); err != nil {
			return err
		}
	}
	return nil
}

// sendList sends the items and the closing bookmark, and empties the list so
// that a long watch does not keep it.
func (s wholeStreams) sendList(list runtime.Object, out *stream) (version string, err error) {
	accessor := meta.NewAccessor()
	if version, err = accessor.ResourceVersion(list); err != nil {
		return "", err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		return out.send(watch.Event{Type: watch.Added, Object: item})
	})
	if err != nil {
		return "", err
	}
	end := s.newObject()
	err = errors.Join(runtime.SetZeroValue(list), accessor.SetResourceVersion(end, version),
		storage.AnnotateInitialEventsEndBookmark(end))
	if err != nil {
		return "", err
	}
	return version, out.send(watch.Event{Type: watch.Bookmark, Object: end})
}

// streamBuffer lets the HTTP handler flush once for a burst of events.
const streamBuffer = 128

type stream struct {
	events chan watch.Event
	done   <-chan struct{}
	stop   context.CancelFunc
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }
func (s *stream) Stop()                          { s.stop() }

func (s *stream) send(event watch.Event) error {
	select {
	case s.events <- event:
		return nil
	case <-s.done:
		return context.Canceled
	}
}

func (s *stream) fail(err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	_ = s.send(watch.Event{Type: watch.Error, Object: statusOf(err)})
}

func statusOf(err error) *metav1.Status {
	var known apierrors.APIStatus
	if !errors.As(err, &known) {
		known = apierrors.NewInternalError(err)
	}
	return new(known.Status())
}
