// Package format keeps releases that would misread each other's data from writing side by side.
package format

import (
	"context"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// Version goes up when an older release would misread what is stored.
const Version = 2

// Guard ties transactions to the format that Key records.
type Guard struct {
	KV  conn.KV
	Key []byte
}

// Txn adds a comparison of the format to a request, and sends it once. Another format is an API error.
func (g Guard) Txn(ctx context.Context, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	own := strconv.Itoa(Version)
	request.Compare = append(request.Compare, &pb.Compare{
		Key: g.Key, Target: pb.Compare_VALUE, Result: pb.Compare_EQUAL, TargetUnion: &pb.Compare_Value{Value: []byte(own)},
	})
	// This read also keeps a member from checking a transaction with no write against its own copy, however old.
	request.Failure = append(request.Failure,
		&pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: g.Key}}})
	response, err := g.KV.Txn(ctx, request)
	if err != nil || response.Succeeded {
		return response, err
	}
	last := len(response.Responses) - 1
	if found := response.Responses[last].GetResponseRange().GetKvs(); len(found) == 0 || string(found[0].Value) != own {
		return nil, apierrors.NewServiceUnavailable("the data no longer has this replica's storage format, " + own)
	}
	response.Responses = response.Responses[:last]
	return response, nil
}
