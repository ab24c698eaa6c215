package storage

import (
	"context"
	"fmt"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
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

// Check returns an error unless a quorum of etcd answers.
func (b *Backend) Check(ctx context.Context) error {
	_, err := b.Revision(ctx)
	return err
}

// CheckFormat returns an error if the data is now in a format that this release does not read. An
// etcd that does not answer is no such error.
func (b *Backend) CheckFormat(ctx context.Context) error {
	found, _ := b.kv.Range(ctx, &pb.RangeRequest{Key: b.formatKey()})
	if len(found.GetKvs()) == 0 {
		return nil
	}
	return checkFormat(string(found.Kvs[0].Value))
}

func checkFormat(stored string) error {
	version, err := strconv.Atoi(stored)
	if err != nil || version < 1 {
		return fmt.Errorf("the storage format is recorded as %q, which is not a version", stored)
	}
	if version > formatVersion {
		return fmt.Errorf("the data has storage format %d, which is newer than this release's %d: run a newer berth",
			version, formatVersion)
	}
	return nil
}
