package storage

import (
	"bytes"
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/storage/internal/format"
)

// ErrRolledBack means that all that the process has read from etcd may be lost. A new Backend can go on.
var ErrRolledBack = errors.New("etcd has gone back to an older copy of its data, and what was written since is lost")

// RolledBack is closed once a call has found etcd's revision lower than it was. CheckFormat then says what happened.
func (b *Backend) RolledBack() <-chan struct{} { return b.revisions.WentBack() }

// checkOrigin takes the origin as it was just read.
func (b *Backend) checkOrigin(ctx context.Context, found *pb.RangeResponse) error {
	stored := format.Value(found)
	origin, err := format.ParseOrigin(stored)
	if err != nil || !origin.Created.Equal(b.origin.Created) || !origin.Restored.Equal(b.origin.Restored) {
		return errors.New("the data was replaced: start berth again")
	}
	select {
	case <-b.RolledBack():
		if err := b.markRollback(ctx, origin, found); err != nil {
			klog.ErrorS(err, "Cannot tell the other replicas that etcd went back")
		}
	default:
		if bytes.Equal(stored, b.storedOrigin) {
			return nil
		}
	}
	return ErrRolledBack
}

// markRollback changes the origin, which every write compares. So a replica that was paused, and has not seen the
// revision fall, writes nothing more either.
func (b *Backend) markRollback(ctx context.Context, origin format.Origin, found *pb.RangeResponse) error {
	if err := b.skipLostRevisions(ctx, found.Header.Revision); err != nil {
		return err
	}
	var written int64
	if len(found.Kvs) > 0 {
		written = found.Kvs[0].ModRevision
	}
	origin.RolledBack = time.Now().UTC()
	_, err := b.kv.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{modRevisionIs(b.originKey(), written)},
		Success: []*pb.RequestOp{putOp(b.originKey(), origin.Encode())},
	})
	return err
}

const (
	// maxSkippedRevisions take etcd a few seconds.
	maxSkippedRevisions = 20_000
	skippers            = 64
)

// skipLostRevisions uses up the revisions that watchers may have seen, so that none resumes from one that now means
// something else. If they are too many, etcd will not reach them before the watchers have come back and been refused.
func (b *Backend) skipLostRevisions(ctx context.Context, current int64) error {
	lost := b.revisions.Highest() - current
	if lost > maxSkippedRevisions {
		return nil
	}
	var writers errgroup.Group
	writers.SetLimit(skippers)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for ; lost > 0 && ctx.Err() == nil; lost-- {
		writers.Go(func() error {
			_, err := b.kv.Txn(ctx, &pb.TxnRequest{Success: []*pb.RequestOp{putOp([]byte(b.prefix+"/skipped"), nil)}})
			if err != nil {
				cancel(err)
			}
			return err
		})
	}
	return writers.Wait()
}
