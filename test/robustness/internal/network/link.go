// Package network stands between berth and etcd on loopback, and misbehaves on request.
package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"berth.dev/berth/test/internal/harness"
)

// link carries one replica's calls to one etcd member. While the member is down it drops connections, as
// the member would, so that berth's own client does the failing over.
type link struct {
	net.Listener
	path   *Path
	member *grpc.ClientConn

	mu       sync.Mutex
	accepted []net.Conn
}

func startLink(t harness.T, path *Path, memberURL string) (url string) {
	t.Helper()
	member, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(memberURL, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: 100 * time.Millisecond,
			},
			MinConnectTimeout: 10 * time.Second,
		}))
	harness.Must(t, err)
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", harness.FreePort(t)))
	harness.Must(t, err)
	l := &link{Listener: listener, path: path, member: member}
	server := grpc.NewServer(grpc.UnknownServiceHandler(l.serve), grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second}))
	t.Cleanup(func() {
		server.Stop()
		_ = member.Close()
	})
	go l.followMember()
	go func() { _ = server.Serve(l) }()
	return "http://" + listener.Addr().String()
}

func (l *link) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.admit(conn) {
			return conn, err
		}
		_ = conn.Close()
	}
}

func (l *link) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.member.GetState() != connectivity.Ready {
		return false
	}
	l.accepted = append(l.accepted, conn)
	return true
}

func (l *link) followMember() {
	for state := l.member.GetState(); state != connectivity.Shutdown; state = l.member.GetState() {
		if state != connectivity.Ready {
			l.hangUp()
			l.member.Connect()
		}
		l.member.WaitForStateChange(context.Background(), state)
	}
}

func (l *link) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.accepted {
		_ = conn.Close()
	}
	l.accepted = nil
}

// message is any message: one with no fields of its own keeps all that it is given as unknown fields.
type message = emptypb.Empty

func bytesOf(m *message) []byte { return m.ProtoReflect().GetUnknown() }

func (l *link) serve(_ any, client grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(client)
	headers, _ := metadata.FromIncomingContext(client.Context())
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(client.Context(), headers))
	defer cancel()
	switch method {
	case "/etcdserverpb.KV/Txn":
		return l.transaction(ctx, method, client)
	case "/etcdserverpb.KV/Range":
		if l.path.format.Load() != nil {
			return l.read(ctx, method, client)
		}
	case "/etcdserverpb.Watch/Watch":
		return l.relay(ctx, method, &watchStream{ServerStream: client, path: l.path})
	}
	return l.relay(ctx, method, client)
}

func (l *link) relay(ctx context.Context, method string, client grpc.ServerStream) error {
	member, err := l.member.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	if err != nil {
		return err
	}
	go func() {
		_ = pump(client.RecvMsg, member.SendMsg) // The other direction reports what went wrong.
		_ = member.CloseSend()
	}()
	return pump(member.RecvMsg, client.SendMsg)
}

func pump(receive, send func(any) error) error {
	for {
		m := &message{}
		err := receive(m)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = send(m)
		}
		if err != nil {
			return err
		}
	}
}
