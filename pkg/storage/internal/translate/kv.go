package translate

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/rv"
)

// errUntranslated answers the calls that Kubernetes' store does not make, so
// that a later release which does make them cannot mix up revisions and versions.
var errUntranslated = errors.New("this etcd call is not translated to resource versions")

// kv rewrites requests and responses in place: each is made for one call. The
// store writes one key at a time, so its values need no index.
type kv struct {
	remote conn.KV
	guard  format.Guard
}

func (k kv) Range(ctx context.Context, request *pb.RangeRequest, _ ...grpc.CallOption) (*pb.RangeResponse, error) {
	request.Revision = revisionOf(request.Revision)
	response, err := k.remote.Range(ctx, request)
	versionRange(response)
	return response, conn.APIError(ctx, err)
}

func (k kv) RangeStream(
	ctx context.Context, request *pb.RangeRequest, _ ...grpc.CallOption,
) (pb.KV_RangeStreamClient, error) {
	request.Revision = revisionOf(request.Revision)
	stream, err := k.remote.RangeStream(ctx, request)
	if err != nil {
		return nil, conn.APIError(ctx, err)
	}
	return rangeStream{stream, ctx}, nil
}

func (k kv) Txn(ctx context.Context, request *pb.TxnRequest, _ ...grpc.CallOption) (*pb.TxnResponse, error) {
	if len(request.Success) > 1 {
		return nil, errUntranslated
	}
	for _, compare := range request.Compare {
		if target, ok := compare.TargetUnion.(*pb.Compare_ModRevision); ok {
			compare.TargetUnion = &pb.Compare_ModRevision{ModRevision: revisionOf(target.ModRevision)}
		}
	}
	response, err := k.guard.Txn(ctx, request)
	if err != nil {
		return nil, conn.APIError(ctx, err)
	}
	response.Header = versionHeader(response.Header)
	for _, op := range response.Responses {
		versionRange(op.GetResponseRange())
	}
	return response, nil
}

func (kv) Put(context.Context, *pb.PutRequest, ...grpc.CallOption) (*pb.PutResponse, error) {
	return nil, errUntranslated
}

func (kv) DeleteRange(context.Context, *pb.DeleteRangeRequest, ...grpc.CallOption) (*pb.DeleteRangeResponse, error) {
	return nil, errUntranslated
}

func (kv) Compact(context.Context, *pb.CompactionRequest, ...grpc.CallOption) (*pb.CompactionResponse, error) {
	return nil, errUntranslated
}

type rangeStream struct {
	pb.KV_RangeStreamClient
	caller context.Context
}

func (s rangeStream) Recv() (*pb.RangeStreamResponse, error) {
	response, err := s.KV_RangeStreamClient.Recv()
	versionRange(response.GetRangeResponse())
	return response, conn.APIError(s.caller, err)
}

// revisionOf keeps etcd's special meaning for zero, and gives it to no real version.
func revisionOf(version int64) int64 {
	if version <= 0 {
		return version
	}
	return max(1, rv.Revision(version))
}

func versionRange(response *pb.RangeResponse) {
	if response == nil {
		return
	}
	response.Header = versionHeader(response.Header)
	for _, pair := range response.Kvs {
		versionPair(pair)
	}
}

// versionHeader copies, because the client hands one header to every watch on a stream.
func versionHeader(header *pb.ResponseHeader) *pb.ResponseHeader {
	if header == nil {
		return nil
	}
	return &pb.ResponseHeader{
		ClusterId: header.ClusterId,
		MemberId:  header.MemberId,
		RaftTerm:  header.RaftTerm,
		Revision:  rv.Whole(header.Revision),
	}
}

func versionPair(pair *mvccpb.KeyValue) {
	var index int
	pair.Value, index = rv.Split(pair.Value)
	// The same index on both keeps them equal exactly when the write was a create.
	pair.CreateRevision = rv.At(pair.CreateRevision, index)
	pair.ModRevision = rv.At(pair.ModRevision, index)
}
