// Package format keeps releases that would misread each other's data from writing side by side.
package format

import (
	"context"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/space"
)

// Version goes up when an older release would misread what is stored.
const Version = 3

// Key follows the prefix, and holds the version.
const Key = "/format"

// Guard ties transactions to the format and the origin that a replica found under Prefix.
type Guard struct {
	KV     conn.KV
	Prefix string
	// Origin is the value of OriginKey. It is empty in data that has none.
	Origin []byte
	// Space hears of each transaction before it is sent.
	Space *space.Meter
}

// Txn adds those comparisons to a request, and sends it once. If they fail, that is an API error.
func (g Guard) Txn(ctx context.Context, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	g.Space.Writing(ctx, proto.Size(request))
	own := strconv.Itoa(Version)
	keys, want := [...]string{g.Prefix + Key, g.Prefix + OriginKey}, [...]string{own, string(g.Origin)}
	for i, key := range keys {
		request.Compare = append(request.Compare, valueIs(key, want[i]))
		// This read also keeps a member from checking a transaction with no write against its own copy, however old.
		request.Failure = append(request.Failure,
			&pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: []byte(key)}}})
	}
	response, err := g.KV.Txn(ctx, request)
	if err != nil || response.Succeeded {
		return response, err
	}
	first := len(response.Responses) - len(keys)
	if string(Value(response.Responses[first].GetResponseRange())) != own {
		return nil, apierrors.NewServiceUnavailable("the data no longer has this replica's storage format, " + own)
	}
	if string(Value(response.Responses[first+1].GetResponseRange())) != string(g.Origin) {
		return nil, apierrors.NewServiceUnavailable("the data was replaced under this replica")
	}
	response.Responses = response.Responses[:first]
	return response, nil
}

// valueIs takes an empty value to mean that the key is absent.
func valueIs(key, value string) *pb.Compare {
	if value == "" {
		return &pb.Compare{Key: []byte(key), Target: pb.Compare_VERSION, TargetUnion: &pb.Compare_Version{}}
	}
	return &pb.Compare{Key: []byte(key), Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: []byte(value)}}
}

// Value is that of the one key that was read, or nil.
func Value(found *pb.RangeResponse) []byte {
	if len(found.GetKvs()) == 0 {
		return nil
	}
	return found.Kvs[0].Value
}
