package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/storage"
)

// Store is what the ledger needs of a *storage.Backend.
type Store interface {
	Put(ctx context.Context, key storage.Key, obj runtime.Object) (storage.Write, error)
	Delete(key storage.Key) storage.Write
	Commit(ctx context.Context, txn storage.Txn) storage.Result
	Revision(ctx context.Context) (int64, error)
	Load(ctx context.Context, each func(storage.Change) error) (int64, error)
	Follow(ctx context.Context, after int64, deliver func(storage.Update)) error
	RequestProgress(ctx context.Context) error
	Full() bool
}

// Recorder takes events, and must not block. A client-go record.EventRecorder is one.
type Recorder interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// Observer hears of each change once it is in storage, whoever made it, and of every object when the view
// is loaded. It runs on the ledger's goroutine: it may read the world, and must be quick and not call Decide.
type Observer func(w *world.World, change world.Edit)

// Ledger decides and commits requests.
type Ledger struct {
	store      Store
	recorder   Recorder
	queue      *queue
	health     atomic.Pointer[error]
	clusterNow func() time.Time

	// The rest belongs to Run's goroutine.
	view    *view
	turns   *turns
	limits  limits
	lanes   lanes
	pending []*request
	// unanswered is set while etcd's last answer is missing, so that the next round first finds out whether it is there.
	unanswered bool
	// stalled is since when every probe has failed.
	stalled     atomic.Pointer[time.Time]
	writeFailed atomic.Bool
}

// New returns a ledger that does nothing until Run.
func New(store Store, recorder Recorder) *Ledger {
	registerMetrics()
	l := &Ledger{store: store, recorder: recorder, queue: newQueue(), view: newView(store), limits: defaultLimits}
	l.turns, l.clusterNow, l.lanes.slice = newTurns(l.view), time.Now, laneSlice
	l.setHealth(errors.New("the ledger has not loaded its view yet"))
	return l
}

// Observe adds an observer. Call it before Run.
func (l *Ledger) Observe(observer Observer) { l.view.observers = append(l.view.observers, observer) }

// UseClusterClock has deliveries timed by that clock. Call it before Run.
func (l *Ledger) UseClusterClock(now func() time.Time) { l.clusterNow = now }

// Inform runs change on the ledger's goroutine, once, in order of calls, and before any request made later is decided.
// It is for what the world holds besides stored objects, and does not wait.
func (l *Ledger) Inform(change func(*world.World)) { l.queue.inform(change) }

// Tell records an event that no decision makes.
func (l *Ledger) Tell(event world.Event) {
	l.recorder.Event(event.About, event.Type, event.Reason, event.Message)
}

// Ready returns an error unless the view is loaded and whole, and has all that pods hold.
func (l *Ledger) Ready() error { return *l.health.Load() }

func (l *Ledger) setHealth(err error) { l.health.Store(&err) }

const (
	reloadPause = 250 * time.Millisecond
	// rereadPause paces attempts on an object that could not be read, which a key service may cause for a while.
	rereadPause = 10 * time.Second
)

// Run commits until ctx ends. It rides out any failure of etcd.
func (l *Ledger) Run(ctx context.Context) {
	defer func() {
		l.view.stopFollowing()
		l.pending = append(l.pending, l.queue.close()...)
		l.failPending(errStopped)
	}()
	for ctx.Err() == nil {
		if !l.view.loaded {
			l.load(ctx)
			continue
		}
		if l.awaitWork(ctx) {
			l.round(ctx)
		}
	}
}

func (l *Ledger) load(ctx context.Context) {
	if l.Ready() == nil {
		l.setHealth(errors.New("the ledger is loading its view again"))
	}
	err := l.view.load(ctx)
	if err == nil {
		l.collect()
		l.checkHealth()
		return
	}
	if ctx.Err() != nil {
		return
	}
	klog.ErrorS(err, "Cannot load the ledger's view from etcd")
	l.setHealth(err)
	l.collect()
	l.failPending(err)
	select {
	case <-ctx.Done():
	case <-time.After(reloadPause):
	}
}

// awaitWork follows storage until there is something to decide.
// It returns false if the view needs loading or ctx has ended.
func (l *Ledger) awaitWork(ctx context.Context) bool {
	for len(l.pending) == 0 && !l.turns.holding() {
		var reread <-chan time.Time
		if l.view.whole() != nil {
			reread = time.After(time.Until(l.view.loadedAt.Add(rereadPause)))
		}
		select {
		case <-ctx.Done():
			return false
		case <-l.queue.wake:
			l.collect()
			l.checkHealth()
		case update, ok := <-l.view.updates:
			l.view.receive(ctx, update, ok)
			l.checkHealth()
		case <-reread:
			l.view.loaded = false
		}
		if !l.view.loaded {
			return false
		}
	}
	return true
}

func (l *Ledger) checkHealth() {
	if err := cmp.Or(l.view.whole(), fit.Incomplete(l.view.world)); err != nil || l.Ready() != nil {
		l.setHealth(err)
	}
}

// collect takes in what has arrived.
func (l *Ledger) collect() {
	changes, requests := l.queue.take()
	for _, change := range changes {
		l.view.watchdog.time(func() { change(l.view.world) })
	}
	l.pending = append(l.pending, requests...)
}

func (l *Ledger) failPending(err error) {
	for _, r := range l.pending {
		l.finish(r, &UnavailableError{Err: err})
	}
	l.pending = nil
}
