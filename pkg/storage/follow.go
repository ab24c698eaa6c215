package storage

import (
	"context"
	"fmt"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// Update is the changes of one or more whole revisions, or a report of progress with none.
type Update struct {
	Changes []Change
	// Revision is the point up to which everything has now been delivered.
	Revision int64
}

// Size is the bytes of the values, as stored.
func (u Update) Size() (size int64) {
	for _, change := range u.Changes {
		size += int64(len(change.pair.GetValue()))
	}
	return size
}

// Follow delivers, in order, every change to markers and watched objects after
// the given revision. It returns when ctx ends or the watch breaks, always with
// an error. If that wraps ErrCompacted, Load again; otherwise follow again from
// the last Update.
func (b *Backend) Follow(ctx context.Context, after int64, deliver func(Update)) error {
	err := b.follow(ctx, after, deliver)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("following etcd: %w", err)
}

// follow has a gRPC stream to itself: etcd reports progress only when every
// watch on a stream has caught up, and its client would resume a broken watch
// without noticing that the revision had gone backwards.
func (b *Backend) follow(ctx context.Context, after int64, deliver func(Update)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Joining first keeps a request that is made while the watch is being set up.
	progressWanted := b.followers.join()
	defer b.followers.leave(progressWanted)
	stream, err := b.openWatch(ctx, after)
	if err != nil {
		return err
	}
	for {
		response, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case response.CompactRevision != 0:
			return fmt.Errorf("revision %d: %w", after+1, ErrCompacted)
		case response.Canceled:
			return fmt.Errorf("the watch was cancelled: %s", response.CancelReason)
		case response.Created:
			go sendProgressRequests(ctx, stream, progressWanted)
		default:
			if update := b.update(response); update.Revision >= after {
				after = update.Revision
				deliver(update)
			}
		}
	}
}

func (b *Backend) openWatch(ctx context.Context, after int64) (pb.Watch_WatchClient, error) {
	current, err := b.Revision(ctx)
	if err != nil {
		return nil, err
	}
	if current < after {
		return nil, fmt.Errorf("the revision went back from %d to %d: %w", after, current, ErrCompacted)
	}
	stream, err := pb.NewWatchClient(b.client.ActiveConnection()).
		Watch(clientv3.WithRequireLeader(ctx), append(conn.CallOptions(), grpc.WaitForReady(false))...)
	if err != nil {
		return nil, err
	}
	start, end := b.followedRange()
	create := &pb.WatchCreateRequest{Key: start, RangeEnd: end, StartRevision: after + 1, ProgressNotify: true}
	return stream, stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}})
}

func (b *Backend) update(response *pb.WatchResponse) Update {
	if len(response.Events) == 0 {
		return Update{Revision: response.GetHeader().GetRevision()}
	}
	changes := make([]Change, 0, len(response.Events))
	for _, event := range response.Events {
		if !b.isFence(event.Kv) {
			changes = append(changes, b.change(event.Kv, event.Type == mvccpb.Event_DELETE))
		}
	}
	// Not the header's revision, which runs ahead while a watch is catching up.
	return Update{Changes: changes, Revision: response.Events[len(response.Events)-1].Kv.ModRevision}
}

func sendProgressRequests(ctx context.Context, stream pb.Watch_WatchClient, wanted <-chan struct{}) {
	request := &pb.WatchRequest{
		RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}},
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-wanted:
		}
		if stream.Send(request) != nil {
			return // Recv reports why
		}
	}
}

// RequestProgress asks for an Update that reports Follow's progress, and does
// not wait. The request is dropped if Follow is behind or not running, so repeat
// it until the Update comes.
func (b *Backend) RequestProgress(ctx context.Context) error {
	b.followers.wake()
	return ctx.Err()
}

// followers are the running calls of Follow.
type followers struct {
	mu      sync.Mutex
	signals map[chan struct{}]struct{}
}

func (f *followers) join() chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.signals == nil {
		f.signals = map[chan struct{}]struct{}{}
	}
	signal := make(chan struct{}, 1)
	f.signals[signal] = struct{}{}
	return signal
}

func (f *followers) leave(signal chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.signals, signal)
}

func (f *followers) wake() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for signal := range f.signals {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
