package conn

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"k8s.io/apiserver/pkg/storage/storagebackend"
)

// member answers transactions as etcd does.
type member struct {
	pb.UnimplementedKVServer
	cutOff  bool
	failure error
	calls   atomic.Int64
}

func (m *member) Txn(ctx context.Context, _ *pb.TxnRequest) (*pb.TxnResponse, error) {
	m.calls.Add(1)
	switch {
	case !m.cutOff:
		return &pb.TxnResponse{}, m.failure
	case metadata.ValueFromIncomingContext(ctx, rpctypes.MetadataRequireLeaderKey) != nil:
		return nil, rpctypes.ErrGRPCNoLeader
	}
	return nil, rpctypes.ErrGRPCTimeout
}

func connect(t *testing.T, members ...*member) KV {
	var transport storagebackend.TransportConfig
	for _, m := range members {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		pb.RegisterKVServer(server, m)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		transport.ServerList = append(transport.ServerList, "http://"+listener.Addr().String())
	}
	config, err := Remote(transport)
	if err != nil {
		t.Fatal(err)
	}
	client, err := clientv3.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return NewKV(client)
}

func TestWritesGoPastAMemberThatIsCutOff(t *testing.T) {
	cutOff, healthy := &member{cutOff: true}, &member{}
	kv := connect(t, cutOff, healthy)
	var sent int64
	for ; cutOff.calls.Load() < 10 && sent < 100_000; sent++ {
		if _, err := kv.Txn(t.Context(), &pb.TxnRequest{}); err != nil {
			t.Fatal(err)
		}
	}
	if cutOff.calls.Load() < 10 || healthy.calls.Load() != sent {
		t.Errorf("of %d writes, %d were turned away and %d applied", sent, cutOff.calls.Load(), healthy.calls.Load())
	}
}

func TestAWriteThatMayHaveBeenAppliedIsNotSentAgain(t *testing.T) {
	m := &member{failure: rpctypes.ErrGRPCTimeoutDueToLeaderFail}
	_, err := connect(t, m).Txn(t.Context(), &pb.TxnRequest{})
	if !Is(err, rpctypes.ErrTimeoutDueToLeaderFail) || m.calls.Load() != 1 {
		t.Errorf("it was sent %d times, and got %v", m.calls.Load(), err)
	}
}
