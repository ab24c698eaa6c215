// Package conn connects to etcd, bounds the wait for each call, and says what
// its failures mean to an API client.
package conn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/apiserver/pkg/storage/storagebackend"
)

// Remote configures a client of an etcd cluster.
func Remote(t storagebackend.TransportConfig) (clientv3.Config, error) {
	if len(t.ServerList) == 0 {
		return clientv3.Config{}, errors.New("no etcd server is configured")
	}
	config := baseConfig(t.ServerList)
	config.DialOptions = append(config.DialOptions, grpc.WithChainUnaryInterceptor(skipLeaderless))
	if t.CertFile != "" || t.KeyFile != "" || t.TrustedCAFile != "" {
		files := transport.TLSInfo{CertFile: t.CertFile, KeyFile: t.KeyFile, TrustedCAFile: t.TrustedCAFile}
		tls, err := files.ClientConfig()
		if err != nil {
			return clientv3.Config{}, fmt.Errorf("reading the TLS files for etcd: %w", err)
		}
		config.TLS = tls
	}
	if t.EgressLookup == nil {
		return config, nil
	}
	dial, err := t.EgressLookup(egressselector.Etcd.AsNetworkContext())
	if err != nil {
		return clientv3.Config{}, fmt.Errorf("finding the egress route to etcd: %w", err)
	}
	if dial != nil {
		config.DialOptions = append(config.DialOptions, grpc.WithContextDialer(
			func(ctx context.Context, address string) (net.Conn, error) { return dial(ctx, "tcp", address) }))
	}
	return config, nil
}

// Local configures a client of the etcd that dial reaches.
func Local(dial func(context.Context) (net.Conn, error)) clientv3.Config {
	config := baseConfig([]string{"unix:embedded"})
	config.DialOptions = append(config.DialOptions, grpc.WithContextDialer(
		func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }))
	return config
}

func baseConfig(endpoints []string) clientv3.Config {
	return clientv3.Config{
		Endpoints:            endpoints,
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: Timeout,
		// The server's limit is the one that an operator can raise.
		MaxCallSendMsgSize: math.MaxInt32,
		// This counts attempts. Left alone, the client resends a transaction that
		// the server reports as cancelled, although it may have been applied.
		MaxUnaryRetries: 1,
		Logger:          zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second,
			},
			MinConnectTimeout: Timeout,
		})},
	}
}
