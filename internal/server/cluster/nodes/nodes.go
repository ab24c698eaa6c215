// Package nodes keeps a Host for each of the cluster's Nodes.
//
// The cache only shows where to look. What is written always comes from a live read, and only if the
// Host has not changed since before that read, so a replica that lags cannot take a Host back in time.
package nodes

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/internal/work"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// workers mostly wait for a commit, so their number is how many hosts can share one.
	workers = 32
	// lagPause paces the looks at a host that is ahead of the cache.
	// Should the cache skip that state, no event will tell of its end.
	lagPause = 30 * time.Second
)

// Mirror writes the Hosts.
type Mirror struct {
	cluster *core.Cluster
	ledger  *ledger.Ledger
	queue   workqueue.TypedRateLimitingInterface[string]

	mu    sync.Mutex
	hosts map[string]*api.Host
}

// New returns a mirror. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger) *Mirror {
	m := &Mirror{
		cluster: cluster, ledger: l, queue: work.NewQueue[string](), hosts: map[string]*api.Host{},
	}
	cluster.Nodes.OnChange(m.nodeChanged)
	l.Observe(m.observe)
	return m
}

func (m *Mirror) nodeChanged(node core.Change[api.Host]) {
	switch {
	case node.New == nil:
		m.queue.Add(node.Old.Name)
	case !host.Mirrors(node.Old, node.New):
		m.queue.Add(node.New.Name)
	}
}

func (m *Mirror) observe(_ *world.World, change world.Edit) {
	if change.Key.Resource != world.Hosts {
		return
	}
	current, _ := change.New.(*api.Host)
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.hosts[change.Key.Name]
	if current == nil {
		delete(m.hosts, change.Key.Name)
	} else {
		m.hosts[current.Name] = current
	}
	if old == nil || current == nil || !host.Mirrors(old, current) {
		m.queue.Add(change.Key.Name)
	}
}

func (m *Mirror) host(name string) *api.Host {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hosts[name]
}

// CatchUp brings every Host up to date, as a server must that has been away. Call it once the ledger is ready.
func (m *Mirror) CatchUp(ctx context.Context) error {
	m.mu.Lock()
	names := slices.AppendSeq(m.cluster.Nodes.Names(), maps.Keys(m.hosts))
	m.mu.Unlock()
	slices.Sort(names)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, name := range slices.Compact(names) {
		group.Go(func() error { return m.look(ctx, name) })
	}
	return group.Wait()
}

// Run works until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	work.Loop[string]{Queue: m.queue, Look: m.follow}.Run(ctx, workers)
}

func (m *Mirror) follow(ctx context.Context, name string) error {
	if err := m.look(ctx, name); err != nil {
		klog.V(2).InfoS("Cannot bring a host up to date for now", "host", name, "reason", err)
		return err
	}
	if !m.agrees(name) {
		m.queue.AddAfter(name, lagPause)
	}
	return nil
}

func (m *Mirror) agrees(name string) bool {
	return host.Mirrors(m.host(name), m.cluster.Nodes.Cached("", name))
}

func (m *Mirror) look(ctx context.Context, name string) error {
	if m.agrees(name) {
		return nil
	}
	return m.Refresh(ctx, name)
}

// Refresh makes a Host as its Node is now.
func (m *Mirror) Refresh(ctx context.Context, name string) error {
	for {
		before := m.host(name)
		node, err := m.cluster.Nodes.Live(ctx, "", name)
		if err != nil {
			return err
		}
		done, err := ledger.Decide(ctx, m.ledger, ledger.Options{Background: true}, func(tx *world.Tx) bool {
			return host.MirrorNode(tx, name, before, node)
		})
		if done || err != nil {
			return err
		}
	}
}

// Departed lists the pods that berth still counts on a node although they have left it. A scheduler often hears of
// that first. Only a pod that was known to be there before the cluster is asked can be taken to have left.
func (m *Mirror) Departed(ctx context.Context, node string) ([]types.UID, error) {
	landed, err := ledger.Decide(ctx, m.ledger, ledger.Options{Background: true}, func(tx *world.Tx) []types.UID {
		return tx.World.LandedOn(node)
	})
	if err != nil || landed == nil {
		return nil, err
	}
	live, err := m.cluster.LiveOn(ctx, node)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(landed, live.Has), nil
}
