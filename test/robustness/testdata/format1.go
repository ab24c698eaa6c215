// Package format stands in for pkg/storage/internal/format, and makes today's berth treat etcd as format 1 did:
// it compares the format in no transaction, reads and writes only bare JSON, and knows no fence.
package format

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/storage/internal/conn"
)

const Version = 1

type Guard struct {
	KV  conn.KV
	Key []byte
}

func (g Guard) Txn(ctx context.Context, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	return g.KV.Txn(ctx, request)
}

func Codec(json runtime.Codec) runtime.Codec { return json }

func Fence(string) []*pb.PutRequest { return nil }

func IsFence(string, []byte) bool { return false }
