// Package embedded runs a one-member etcd in this process. Its only door is a
// Unix socket inside its private data directory.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/janitor"
)

const (
	// DefaultQuota is in bytes.
	DefaultQuota = 8 << 30

	memberName = "berth"
	// peerAddress is recorded as the member's address. Nothing listens on it or dials it.
	peerAddress = "localhost:0"
)

// Limits says how large the database may grow and how it is kept small.
type Limits struct {
	QuotaBytes int64
	// MinFreeBytes is the least free space that is worth a defragmentation.
	MinFreeBytes int64
	CheckEvery   time.Duration
}

// DefaultLimits are those of a berth server.
func DefaultLimits() Limits {
	return Limits{QuotaBytes: DefaultQuota, MinFreeBytes: janitor.MinFreeBytes, CheckEvery: janitor.CheckEvery}
}

// Server is a running etcd.
type Server struct {
	dir string
	// cleanups undo Start when run last to first.
	cleanups []func()
	closed   sync.Once
}

// Start returns once etcd serves requests. ctx bounds only the start.
func Start(ctx context.Context, dir string, limits Limits) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	lock, err := claim(dir)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, cleanups: []func(){func() { _ = lock.Close() }}}
	if err := checkIntact(dir); err != nil {
		s.Close()
		return nil, err
	}
	if err := s.start(ctx, limits); err != nil {
		s.Close()
		return nil, fmt.Errorf("starting etcd in %q: %w", dir, err)
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, limits Limits) error {
	etcd, err := embed.StartEtcd(etcdConfig(s.dir, limits))
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, etcd.Close)
	select {
	case <-etcd.Server.ReadyNotify():
	case <-etcd.Server.StopNotify():
		return errors.New("it stopped before it was ready")
	case <-ctx.Done():
		return ctx.Err()
	}

	listener, err := listen(ctx, s.dir)
	if err != nil {
		return err
	}
	server := v3rpc.Server(etcd.Server, nil, nil, grpc.WaitForHandlers(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second}))
	go func() {
		if err := server.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			klog.ErrorS(err, "The embedded etcd stopped serving")
		}
	}()
	s.cleanups = append(s.cleanups, func() {
		server.Stop()
		_ = os.Remove(filepath.Join(s.dir, socketName))
	})
	client, err := clientv3.New(s.ClientConfig())
	if err != nil {
		return err
	}
	tidier := &janitor.Janitor{Client: client, MinFreeBytes: limits.MinFreeBytes}
	s.cleanups = append(s.cleanups, func() { _ = client.Close() }, tidier.Start(limits.CheckEvery))
	return nil
}

// ClientConfig configures a client of this etcd.
func (s *Server) ClientConfig() clientv3.Config { return clientConfig(s.dir) }

// Close stops etcd and frees its directory.
func (s *Server) Close() {
	s.closed.Do(func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	})
}

func clientConfig(dir string) clientv3.Config {
	return conn.Local(func(ctx context.Context) (net.Conn, error) { return dial(ctx, dir) })
}

func peerURL() *url.URL { return &url.URL{Scheme: "unix", Host: peerAddress} }

func etcdConfig(dir string, limits Limits) *embed.Config {
	c := embed.NewConfig()
	c.Name, c.Dir = memberName, dir
	c.ListenPeerUrls, c.ListenClientUrls = nil, nil
	c.AdvertisePeerUrls, c.AdvertiseClientUrls = []url.URL{*peerURL()}, nil
	c.InitialCluster = c.InitialClusterFromName(memberName)
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(errorLogger())

	c.MaxTxnOps = 32768
	c.MaxRequestBytes = 64 << 20
	c.QuotaBackendBytes = limits.QuotaBytes
	c.WatchProgressNotifyInterval = 5 * time.Second
	// A lone member waits out an election timeout at each start.
	c.TickMs, c.ElectionMs = 50, 250
	// There is no follower to catch up, and one log entry can be a whole gang.
	c.SnapshotCount, c.SnapshotCatchUpEntries = 1000, 10
	c.MaxSnapFiles, c.MaxWalFiles = 2, 2
	return c
}
