package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/events"
	"berth.dev/berth/internal/server/history"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/internal/server/reconcile"
	"berth.dev/berth/pkg/registry"
	"berth.dev/berth/pkg/storage"
)

// server is one run of berth serve. Its steps fill it in, in order.
type server struct {
	options *Options
	out     io.Writer
	config  *genericserver.RecommendedConfig
	// work ends once the last request has drained, and with it the loops.
	work     context.Context
	stopWork func()
	loops    []func(context.Context)
	cleanups []func()

	dataDir string
	// firstRun is true if the data directory did not exist, or was empty.
	firstRun bool
	token    []byte
	// cluster is nil in a standalone server.
	cluster  kubernetes.Interface
	backend  *storage.Backend
	format   formatGuard
	recorder *events.Recorder
	ledger   *ledger.Ledger
	binder   registry.Binder
	quota    registry.Quota
	// mounts wrap the routes, behind authentication and authorization.
	mounts  []func(http.Handler) http.Handler
	generic *genericserver.GenericAPIServer
}

// Run serves until ctx ends, and then shuts down, by a deadline. It prints one line to out once it is ready.
// The process must exit when it returns.
func Run(ctx context.Context, options *Options, out io.Writer) error {
	if err := options.complete(); err != nil {
		return err
	}
	for _, warning := range options.ignoredFlags() {
		klog.Warning(warning)
	}
	return newServer(ctx, options, out).runWithDeadline(ctx)
}

func newServer(ctx context.Context, options *Options, out io.Writer) *server {
	s := &server{options: options, out: out, config: registry.NewConfig()}
	s.work, s.stopWork = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

// run serves until serving ends, which fail brings about.
func (s *server) run(serving context.Context, fail func()) error {
	s.loops = append(s.loops, paceCollector)
	var running sync.WaitGroup
	defer s.cleanUp()
	defer running.Wait()
	defer s.stopWork()
	defer fail()

	for _, step := range []func(context.Context) error{
		s.lockDataDir, s.configureServing, s.configureAccess, s.openStorage, s.makeLedger, s.watchCommitter,
		s.watchStorage, s.joinCluster, s.installAPI,
	} {
		if err := step(serving); err != nil {
			return err
		}
	}
	for _, loop := range s.loops {
		running.Go(func() { loop(s.work) })
	}
	// The ledger stops at once, without waiting for requests to drain.
	running.Go(func() { s.format.run(s.work, s.backend, func() { s.stopWork(); fail() }) })
	announced := make(chan error, 1)
	prepared := s.generic.PrepareRun()
	running.Go(func() {
		err := s.announce(serving)
		if announced <- err; err != nil {
			fail()
		}
		s.countLeases(serving)
	})
	if err := prepared.RunWithContext(serving); err != nil {
		return err
	}
	return cmp.Or(<-announced, s.format.err())
}

func (s *server) cleanUp() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *server) configureServing(ctx context.Context) error {
	config, generic := &s.config.Config, s.options.generic
	if err := s.options.run.ApplyTo(config); err != nil {
		return err
	}
	config.EffectiveVersion = reportedVersion{config.EffectiveVersion}
	// The generic server insists on this, but nothing in berth calls berth over HTTP.
	config.LoopbackClientConfig = &rest.Config{}
	if err := s.provideCertificate(ctx); err != nil {
		return err
	}
	if err := generic.SecureServing.SecureServingOptions.ApplyTo(&config.SecureServing); err != nil {
		return err
	}
	if err := generic.EgressSelector.ApplyTo(config); err != nil {
		return err
	}
	if err := generic.Traces.ApplyTo(config.EgressSelector, config); err != nil {
		return err
	}
	config.LongRunningFunc = orUrgent(config.LongRunningFunc)
	if err := generic.Audit.ApplyTo(config); err != nil {
		return err
	}
	if policy := config.AuditPolicyRuleEvaluator; policy != nil {
		config.AuditPolicyRuleEvaluator = withoutSecrets{policy}
	}
	return nil
}

func (s *server) provideCertificate(ctx context.Context) error {
	if s.options.standalone {
		return s.loadCredentials()
	}
	if s.options.certs.Enabled() {
		return s.issueCertificate(ctx)
	}
	return s.options.generic.SecureServing.MaybeDefaultWithSelfSignedCerts("localhost", nil, nil)
}

func (s *server) configureAccess(context.Context) error {
	if s.options.standalone {
		return s.configureStandalone()
	}
	return s.configureAggregated()
}

func (s *server) makeLedger(context.Context) error {
	s.recorder = events.NewRecorder()
	s.ledger = ledger.New(s.backend, s.recorder)
	origin := s.backend.Origin()
	s.ledger.Inform(func(w *world.World) { w.SetOffsets(origin.TokenOffset, origin.SequenceOffset) })
	s.binder = s.ledger
	s.loops = append(s.loops, s.ledger.Run, reconcile.New(s.ledger).Run)
	return nil
}

func (s *server) installAPI(context.Context) error {
	records := history.History{Backend: s.backend}
	if s.cluster != nil {
		records.Namespaces = s.cluster.CoreV1().Namespaces()
	}
	hosts := &reconcile.HostStatus{Ledger: s.ledger}
	s.loops = append(s.loops, records.Run, hosts.Run)
	api, err := registry.New(&s.config.Config, registry.Parts{
		Ledger: s.ledger, Binder: s.binder, Quota: s.quota, Reserve: s.backend.Reserve, History: records,
		ReadHosts: hosts.Read,
	})
	if err != nil {
		return err
	}
	s.config.BuildHandlerChainFunc = func(routes http.Handler, config *genericserver.Config) http.Handler {
		handler := api.Wrap(s.describeStorage(describeSelf(routes)))
		for _, mount := range s.mounts {
			handler = mount(handler)
		}
		handler = genericserver.DefaultBuildHandlerChain(handler, config)
		if proxy := config.Authentication.RequestHeaderConfig; proxy != nil {
			return puttingOffUntil(frontProxyCheck(proxy.CAContentProvider), handler)
		}
		return handler
	}
	if s.generic, err = s.config.Complete().New("berth", genericserver.NewEmptyDelegate()); err != nil {
		return err
	}
	if err := api.Install(s.generic); err != nil {
		return err
	}
	// Requests for a kind get 429 until its watch cache is filled.
	s.generic.AddPostStartHookOrDie("storage-readiness", s.generic.StorageReadinessHook.Hook)
	return s.startEvents(api)
}

// announce waits until the server is ready, or ctx ends, and then lets the user know.
func (s *server) announce(ctx context.Context) error {
	ready := func(context.Context) (bool, error) { return s.ready(ctx), nil }
	if wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, ready) != nil {
		return nil
	}
	url := s.url()
	if !s.options.standalone {
		fmt.Fprintf(s.out, "berth is ready at %s, as an aggregated API of %s\n", url, s.config.ClientConfig.Host)
		return nil
	}
	kubeconfig, err := s.writeKubeconfig(url)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "berth is ready at %s, and its kubeconfig is %s\n", url, kubeconfig)
	return nil
}

func (s *server) ready(ctx context.Context) bool {
	probe := new(http.Request).WithContext(ctx)
	// A server whose etcd is full still announces itself, since its kubeconfig is needed to find that out.
	failing := func(check healthz.HealthChecker) bool {
		return check.Name() != commitsCheck && check.Check(probe) != nil
	}
	return !slices.ContainsFunc(s.generic.HealthzChecks(), failing) && !slices.ContainsFunc(s.config.ReadyzChecks, failing)
}
