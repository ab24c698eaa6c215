package storage

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
)

// ErrUnreachable is what Open wraps if etcd does not answer.
var ErrUnreachable = errors.New("unreachable")

// recordedFormat is the format key. It is the zero value if there is none.
type recordedFormat struct {
	version  int
	revision int64
}

// ensureFormat records this release's format, unless the data has it already: a server can start on a full etcd.
// Raising it stops the older replicas, so a server that could not read the data must fail before that.
func (b *Backend) ensureFormat(ctx context.Context) error {
	for {
		found, err := b.kv.Range(ctx, &pb.RangeRequest{Key: b.formatKey()})
		if err != nil {
			return fmt.Errorf("%w: %s", ErrUnreachable, rpctypes.ErrorDesc(err))
		}
		recorded, err := parseFormat(found.Kvs)
		if err != nil {
			return err
		}
		if err := b.checkDecryption(ctx); err != nil {
			return err
		}
		if recorded.version == format.Version {
			return b.readOrigin(ctx)
		}
		response, err := b.kv.Txn(ctx, b.raise(recorded, found.Header.Revision))
		if err != nil {
			return fmt.Errorf("recording the storage format: %s", rpctypes.ErrorDesc(err))
		}
		b.created = response.Succeeded && recorded.version == 0
	}
}

func (b *Backend) raise(from recordedFormat, revision int64) *pb.TxnRequest {
	request := &pb.TxnRequest{
		Compare: []*pb.Compare{modRevisionIs(b.formatKey(), from.revision)},
		Success: []*pb.RequestOp{putOp(b.formatKey(), []byte(strconv.Itoa(format.Version)))},
	}
	if from.version == 0 {
		request.Success = append(request.Success, putOp(b.originKey(), format.NewOrigin(time.Now(), revision).Encode()))
	}
	if from.version == 1 {
		for _, put := range format.Fence(b.root(resource{})) {
			request.Success = append(request.Success, putOp(put.Key, put.Value))
		}
	}
	return request
}

func (b *Backend) guard() format.Guard {
	return format.Guard{KV: b.kv, Prefix: b.prefix, Origin: b.storedOrigin, Space: b.space}
}

// Check returns an error unless a quorum of etcd answers.
func (b *Backend) Check(ctx context.Context) error {
	_, err := b.Revision(ctx)
	return err
}

// CheckFormat returns an error if the data is no longer in this release's format, or was replaced, so that
// every write would fail. If it went back to an older copy, the error is ErrRolledBack. An etcd that does not answer is
// no such error.
func (b *Backend) CheckFormat(ctx context.Context) error {
	ctx = conn.AfterRollback(ctx)
	found, _ := b.kv.Range(ctx, &pb.RangeRequest{Key: b.formatKey()})
	if found == nil {
		return nil
	}
	recorded, err := parseFormat(found.Kvs)
	if err != nil {
		return err
	}
	if recorded.version != format.Version {
		return errors.New("the data was replaced, and has an older storage format or none: start berth again")
	}
	if origin, _ := b.kv.Range(ctx, &pb.RangeRequest{Key: b.originKey()}); origin != nil {
		return b.checkOrigin(ctx, origin)
	}
	return nil
}

// parseFormat fails on a format that this release does not read.
func parseFormat(found []*mvccpb.KeyValue) (recordedFormat, error) {
	if len(found) == 0 {
		return recordedFormat{}, nil
	}
	stored := string(found[0].Value)
	if stored == restoring {
		return recordedFormat{}, errors.New("a restore has begun and not ended: wait for it, or run it again")
	}
	version, _ := strconv.Atoi(stored)
	if version < 1 || stored != strconv.Itoa(version) {
		return recordedFormat{}, fmt.Errorf("the storage format is recorded as %q, which is not a version", stored)
	}
	if version > format.Version {
		return recordedFormat{}, fmt.Errorf(
			"the data has storage format %d, which is newer than this release's %d: run a newer berth", version, format.Version)
	}
	return recordedFormat{version, found[0].ModRevision}, nil
}
