package scheduler

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/work"
)

const writerWorkers = 8

// writer makes the writes that a pass need not wait for. Of those about one subject, only the latest is made.
// One that fails is tried again, unless its object has changed: then the next pass decides anew.
type writer struct {
	queue workqueue.TypedRateLimitingInterface[subject]
	mu    sync.Mutex
	due   map[subject]func(context.Context) error
}

type subject struct {
	what   string
	object types.UID
}

func newWriter() *writer {
	return &writer{queue: work.NewQueue[subject](), due: map[subject]func(context.Context) error{}}
}

func (w *writer) put(about subject, write func(context.Context) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, waits := w.due[about]; !waits {
		w.queue.Add(about)
	}
	w.due[about] = write
}

func (w *writer) run(ctx context.Context) {
	work.Loop[subject]{Queue: w.queue, Look: w.write}.Run(ctx, writerWorkers)
}

func (w *writer) write(ctx context.Context, about subject) error {
	w.mu.Lock()
	write := w.due[about]
	delete(w.due, about)
	w.mu.Unlock()
	if write == nil {
		return nil
	}
	err := write(ctx)
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
		return nil
	}
	klog.ErrorS(err, "Cannot write to the cluster", "what", about.what, "uid", about.object)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.due[about] == nil {
		w.due[about] = write
	}
	return err
}
