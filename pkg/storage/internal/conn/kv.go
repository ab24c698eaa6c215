package conn

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	// Timeout is how long etcd has to answer a small call. It outlasts an election.
	Timeout = 5 * time.Second

	scanTimeout    = time.Minute
	timePerByte    = time.Second / (1 << 20)
	readRetryPause = 50 * time.Millisecond
)

// CallOptions lets a call ride out a reconnection, and lifts gRPC's size limits.
func CallOptions() []grpc.CallOption {
	const unlimited = 1<<31 - 1
	return []grpc.CallOption{
		grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(unlimited), grpc.MaxCallSendMsgSize(unlimited),
	}
}

// KV is etcd's key-value service with a deadline on each call. It repeats
// reads that a failing member drops, and never repeats a write.
type KV struct{ remote pb.KVClient }

// NewKV uses the client's connection.
func NewKV(client *clientv3.Client) KV { return KV{pb.NewKVClient(client.ActiveConnection())} }

// Revision reads the current revision linearizably.
func (kv KV) Revision(ctx context.Context, anyKey []byte) (int64, error) {
	response, err := kv.read(ctx, &pb.RangeRequest{Key: anyKey, CountOnly: true}, Timeout)
	return response.GetHeader().GetRevision(), err
}

// Range reads a key or a range. A healthy etcd can take long over a range, so
// a small read goes first to find out quickly whether etcd is there.
func (kv KV) Range(ctx context.Context, request *pb.RangeRequest) (*pb.RangeResponse, error) {
	if len(request.RangeEnd) == 0 {
		return kv.read(ctx, request, Timeout)
	}
	if _, err := kv.Revision(ctx, request.Key); err != nil {
		return nil, err
	}
	return kv.read(ctx, request, scanTimeout)
}

// RangeStream reads a range in pieces, for as long as ctx allows.
func (kv KV) RangeStream(ctx context.Context, request *pb.RangeRequest) (pb.KV_RangeStreamClient, error) {
	if _, err := kv.Revision(ctx, request.Key); err != nil {
		return nil, err
	}
	return kv.remote.RangeStream(ctx, request, append(CallOptions(), grpc.WaitForReady(false))...)
}

// Txn never repeats a transaction that etcd may have applied.
func (kv KV) Txn(ctx context.Context, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout+time.Duration(proto.Size(request))*timePerByte)
	defer cancel()
	return kv.remote.Txn(ctx, request, CallOptions()...)
}

func (kv KV) read(ctx context.Context, request *pb.RangeRequest, timeout time.Duration) (*pb.RangeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	giveUp := time.Now().Add(Timeout)
	for {
		response, err := kv.remote.Range(ctx, request, CallOptions()...)
		if status.Code(err) != codes.Unavailable || time.Now().After(giveUp) {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(readRetryPause):
		}
	}
}
