package storage

import (
	"context"
	"fmt"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// formatVersion goes up when an older release would misread what is stored.
const formatVersion = 1

// ensureFormat reads before it writes, so that a server can start on a full etcd.
func (b *Backend) ensureFormat(ctx context.Context) error {
	read := &pb.RangeRequest{Key: b.formatKey()}
	found, err := b.kv.Range(ctx, read)
	if err != nil {
		return fmt.Errorf("unreachable: %s", rpctypes.ErrorDesc(err))
	}
	if len(found.Kvs) > 0 {
		return checkFormat(string(found.Kvs[0].Value))
	}
	response, err := b.kv.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{modRevisionIs(b.formatKey(), 0)},
		Success: []*pb.RequestOp{putOp(b.formatKey(), []byte(strconv.Itoa(formatVersion)))},
		Failure: []*pb.RequestOp{rangeOp(read)},
	})
	if err != nil {
		return fmt.Errorf("recording the storage format: %s", rpctypes.ErrorDesc(err))
	}
	if response.Succeeded {
		return nil
	}
	return checkFormat(string(response.Responses[0].GetResponseRange().Kvs[0].Value))
}

// Check returns an error unless a quorum of etcd answers, and the data is still in a format that this release reads.
func (b *Backend) Check(ctx context.Context) error {
	found, err := b.kv.Range(ctx, &pb.RangeRequest{Key: b.formatKey()})
	if err != nil || len(found.Kvs) == 0 {
		return conn.APIError(ctx, err)
	}
	return checkFormat(string(found.Kvs[0].Value))
}

func checkFormat(stored string) error {
	version, err := strconv.Atoi(stored)
	if err != nil || version < 1 {
		return fmt.Errorf("the storage format is recorded as %q, which is not a version", stored)
	}
	if version > formatVersion {
		return fmt.Errorf("the data has storage format %d, which is newer than this release's %d: run a newer berth", version, formatVersion)
	}
	return nil
}
