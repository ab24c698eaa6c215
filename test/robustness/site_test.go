package robustness_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/clock"
	"berth.dev/berth/test/robustness/internal/network"
)

const (
	replicaCount = 3
	quotaBytes   = 48 << 20
	// The test does the compacting, so that its own record of etcd has no gap.
	noCompaction = "--etcd-compaction-interval=0"
)

// site is replicas of berth on one etcd.
type site struct {
	etcd     *harness.Etcd
	direct   *clientv3.Client
	replicas []*harness.Berth
	clients  []rest.Interface
	// paths and clocks have one for each replica, if the site has any.
	paths  []*network.Path
	clocks []clock.Clock
	peers  *network.Peers
}

type siteOptions struct {
	// program defaults to today's berth.
	program string
	// rigged gives the test control of each replica's clock, and of the links between etcd's members.
	rigged bool
}

// startSite starts three replicas, each with a path of its own to three etcd members.
func startSite(t *testing.T, options siteOptions) *site {
	s := &site{}
	etcd := harness.EtcdOptions{Members: 3, Flags: []string{fmt.Sprint("--quota-backend-bytes=", quotaBytes)}}
	if options.rigged {
		s.peers, options.program = &network.Peers{}, clock.Build(t)
		etcd.Advertise = func(peerURL string) string { return s.peers.Front(t, peerURL) }
	}
	s.etcd = harness.StartEtcd(t, etcd)
	for range replicaCount {
		path := network.NewPath(t, s.etcd)
		replica := harness.NewBerth(t,
			harness.BerthOptions{Program: options.program, Flags: []string{path.Flag, noCompaction}})
		if options.rigged {
			s.clocks = append(s.clocks, clock.New(t, replica))
		}
		s.paths, s.replicas = append(s.paths, path), append(s.replicas, replica)
	}
	return s.launch(t)
}

// startPlainSite starts replicas straight on one etcd member, which costs the least for each answer.
func startPlainSite(t *testing.T, replicas int, etcd harness.EtcdOptions, flags ...string) *site {
	s := &site{etcd: harness.StartEtcd(t, etcd)}
	for range replicas {
		s.replicas = append(s.replicas, harness.NewBerth(t, harness.BerthOptions{Etcd: s.etcd, Flags: flags}))
	}
	return s.launch(t)
}

func (s *site) launch(t *testing.T) *site {
	s.direct = s.etcd.Client(t)
	for _, replica := range s.replicas {
		replica.Launch(t)
	}
	for _, replica := range s.replicas {
		replica.WaitReady(t)
		config := rest.CopyConfig(replica.Config)
		config.WarningHandler = rest.NoWarnings{}
		s.clients = append(s.clients, clientset.NewForConfigOrDie(config).BerthV1alpha1().RESTClient())
	}
	return s
}

// call repeats a call to etcd until it succeeds.
func call(t *testing.T, what string, do func(context.Context) error) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		return do(ctx)
	})
}

func (s *site) compact(t *testing.T, revision int64) {
	t.Helper()
	call(t, "compaction", func(ctx context.Context) error {
		if _, err := s.direct.Compact(ctx, revision, clientv3.WithCompactPhysical()); !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		return nil
	})
}
