package scheduler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/component-base/metrics/legacyregistry"

	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// Options is the command line of berth-gang-scheduler.
type Options struct {
	kubeconfig, config, healthAddress, leaseNamespace string
	aliases                                           []string
	leaderElect, preflight                            bool
}

// AddFlags adds the flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "",
		"The cluster to schedule in. Without it, $KUBECONFIG or the pod's own cluster.")
	flags.StringVar(&o.config, "config", "",
		"A KubeSchedulerConfiguration, whose profiles give the scheduler names and their plugins.")
	flags.StringSliceVar(&o.aliases, "scheduler-name", nil,
		"Further scheduler names to answer to with the first profile, such as volcano. kubectl berth gangs has a flag "+
			"of the same name.")
	flags.StringVar(&o.healthAddress, "health-address", "",
		"Where to serve /livez, /readyz and /metrics over plain HTTP, such as :8080.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true,
		"Schedule only while holding the Lease berth-gang-scheduler. Copies without it are safe, and waste work.")
	flags.StringVar(&o.leaseNamespace, "leader-elect-namespace", "berth-system", "The namespace of that Lease.")
	flags.BoolVar(&o.preflight, "preflight", true,
		"Have the cluster's admission judge every binding and eviction of a gang before any is made. It costs one "+
			"more call for each pod.")
}

// Run schedules until ctx ends.
func Run(ctx context.Context, o *Options) error {
	var file []byte
	if o.config != "" {
		var err error
		if file, err = os.ReadFile(o.config); err != nil {
			return fmt.Errorf("--config: %w", err)
		}
	}
	profiles, err := plugins.Config(file, o.aliases...)
	if err != nil {
		return fmt.Errorf("--config or --scheduler-name: %w", err)
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	config.QPS = -1 // The cluster's own priority and fairness paces this client.
	registerMetrics()
	s, err := newScheduler(ctx, config, profiles, o.preflight)
	if err != nil {
		return err
	}
	if o.healthAddress != "" {
		listener, err := net.Listen("tcp", o.healthAddress)
		if err != nil {
			return fmt.Errorf("--health-address: %w", err)
		}
		defer listener.Close()
		go s.serveHealth(listener)
	}
	go s.watches.run(ctx)
	if !o.leaderElect {
		s.leading.Store(true)
		s.loop(ctx)
		return nil
	}
	go s.loop(ctx)
	return s.lead(ctx, o.leaseNamespace)
}

func (s *scheduler) serveHealth(listener net.Listener) {
	mux := http.NewServeMux()
	mux.Handle("/metrics", legacyregistry.Handler())
	healthz.InstallLivezHandler(mux)
	healthz.InstallReadyzHandler(mux, healthz.NamedCheck("caches", func(*http.Request) error {
		if !s.watches.clusterRead() || !s.watches.berthRead() {
			return errors.New("the cluster's objects and berth's pods have not all been read")
		}
		return nil
	}))
	_ = (&http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}).Serve(listener) // It ends with the listener.
}

// lead returns an error if the lease is lost, so that the pod starts again as a follower.
func (s *scheduler) lead(ctx context.Context, namespace string) error {
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: "berth-gang-scheduler"}, Client: s.core.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: string(uuid.NewUUID())},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { s.leading.Store(true); s.inbox.wake() },
			OnStoppedLeading: func() { s.leading.Store(false) },
		},
	})
	if err != nil {
		return err
	}
	if elector.Run(ctx); ctx.Err() == nil {
		return errors.New("lost the lease berth-gang-scheduler")
	}
	return nil
}
