// Package cluster joins berth to a real cluster. Its sub-packages do the work: core reads, nodes keeps the Hosts,
// extender and guard take requests, rights and decide answer them, settle ends reservations, delivery and volumes
// write, and audit and unchecked report.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/audit"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/decide"
	"berth.dev/berth/internal/server/cluster/delivery"
	"berth.dev/berth/internal/server/cluster/extender"
	"berth.dev/berth/internal/server/cluster/guard"
	"berth.dev/berth/internal/server/cluster/nodes"
	"berth.dev/berth/internal/server/cluster/rights"
	"berth.dev/berth/internal/server/cluster/settle"
	"berth.dev/berth/internal/server/cluster/unchecked"
	"berth.dev/berth/internal/server/ledger"
)

// Config is what a Link needs.
type Config struct {
	Client     *rest.Config
	Ledger     *ledger.Ledger
	Authorizer authorizer.UnconditionalAuthorizer
	Options
}

// Link is berth's tie to its cluster. Its Bind takes the place of the ledger's.
type Link struct {
	*decide.Decider
	guard     *guard.Guard
	unchecked *unchecked.Finder
	ready     atomic.Bool
}

// New returns a link that does nothing until Run. Call it before the ledger runs.
func New(config Config) (*Link, error) {
	cluster, err := core.New(config.Client, config.policy)
	if err != nil {
		return nil, err
	}
	config.Ledger.UseClusterClock(cluster.Clock.Now)
	l := &Link{}
	l.Decider = &decide.Decider{
		Cluster: cluster, Ledger: config.Ledger, Ready: l.checkReady, Settler: settle.New(cluster, config.Ledger),
		Rights: rights.Checker{Authorizer: config.Authorizer, AskUnnamed: config.AskUnnamed},
		Mirror: nodes.New(cluster, config.Ledger),
	}
	l.Delivery = delivery.New(cluster, config.Ledger, l.Mirror, config.volumeTimeout)
	l.Auditor = audit.New(cluster, config.Ledger)
	l.guard = guard.New(l.Decider, config.auditSchedulers)
	cluster.Pods.OnChange(l.podChanged)
	l.unchecked = unchecked.New(cluster, config.Ledger)
	cluster.OnFact(func(old, current world.Object) { l.Ledger.Inform(func(w *world.World) { w.See(old, current) }) })
	l.Ledger.Observe(l.Commits.Observe)
	return l, nil
}

func (l *Link) podChanged(pod core.Change[core.Pod]) {
	before, after := pod.Old.Holding(), pod.New.Holding()
	// A pod may have finished in the version that tells of its deletion.
	if pod.Old != nil && (pod.New == nil || pod.New.UID != pod.Old.UID) {
		l.Ledger.Inform(func(w *world.World) { w.SeePod(pod.Old.UID, nil) })
		before = nil
	}
	if pod.New != nil && !equality.Semantic.DeepEqual(before, after) {
		l.Ledger.Inform(func(w *world.World) { w.SeePod(pod.New.UID, after) })
		l.Commits.Wake()
	}
}

func (l *Link) checkReady() error {
	if !l.ready.Load() {
		return errors.New("the cluster's nodes, pods and volumes have not all been read yet")
	}
	return nil
}

// Wrap puts the routes that only a cluster has in front of the others.
func (l *Link) Wrap(routes http.Handler) http.Handler {
	own := extender.Extender{Decider: l.Decider}.Routes()
	maps.Copy(own, l.guard.Routes())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cmp.Or(own[r.URL.Path], routes).ServeHTTP(w, r)
	})
}

// Run works until ctx ends. It also runs the given loops, the ledger's among them, but only once the
// ledger has been told what the cluster's pods hold. Until then any assignment could overfill a node.
func (l *Link) Run(ctx context.Context, loops ...func(context.Context)) {
	var running sync.WaitGroup
	defer running.Wait()
	if !l.Cluster.Start(ctx, &running) {
		return
	}
	for _, loop := range append(loops, l.Settler.Run) {
		running.Go(func() { loop(ctx) })
	}
	if wait.PollUntilContextCancel(ctx, catchUpPause, true, l.caughtUp) != nil {
		return
	}
	l.ready.Store(true)
	running.Go(func() { l.Mirror.Run(ctx) })
	running.Go(func() { l.Auditor.Run(ctx) })
	running.Go(func() { l.unchecked.Run(ctx) })
	l.Delivery.Run(ctx)
}

const catchUpPause = 100 * time.Millisecond

func (l *Link) caughtUp(ctx context.Context) (bool, error) {
	err := l.Ledger.Ready()
	if err == nil {
		err = l.Mirror.CatchUp(ctx)
	}
	if err != nil {
		klog.V(2).InfoS("The hosts are not up to date yet", "reason", err)
	}
	return err == nil, nil
}
