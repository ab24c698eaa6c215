// Package unchecked finds the pods that came to a node in a guarded namespace without a decision, as they do while
// berth is down, and reports those that break a constraint.
//
// A reservation is stored before its write lands, and a replica keeps it until its own watch shows the write. So a
// landing that the world does not expect is a candidate, and one that a current view does not expect either is
// unchecked.
package unchecked

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/ledger"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const period = 500 * time.Millisecond

var (
	landings = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_guard_unchecked_total",
		Help: "Pods that came to a node in a guarded namespace without a decision. Each replica counts every one.",
	})
	violations = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_guard_unchecked_violations_total", Help: "Those of the unchecked pods that break a constraint.",
	})
)

var registerMetrics = sync.OnceFunc(func() { legacyregistry.MustRegister(landings, violations) })

type candidate struct {
	reservation.Landing
	namespace, name string
}

// Finder follows the cluster's pods.
type Finder struct {
	cluster *core.Cluster
	ledger  *ledger.Ledger

	mu         sync.Mutex
	candidates map[types.UID]candidate
}

// New returns a finder. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger) *Finder {
	registerMetrics()
	f := &Finder{cluster: cluster, ledger: l, candidates: map[types.UID]candidate{}}
	cluster.Pods.OnChange(f.podChanged)
	l.Observe(f.observe)
	return f
}

func (f *Finder) podChanged(change core.Change[core.Pod]) {
	old, pod := change.Old, change.New
	if pod == nil || pod.Spec.Host == "" {
		return
	}
	// The guard leaves a privileged pod alone only if that is created on its node.
	if known := old != nil && old.UID == pod.UID; known && old.Spec.Host != "" || !known && pod.Privileged {
		return
	}
	s := candidate{reservation.Landing{
		Pod: pod.UID, Host: pod.Spec.Host, Version: pod.ResourceVersion, Time: pod.PlacedAt(), Started: pod.Started,
		Created: pod.CreationTimestamp.Time,
	}, pod.Namespace, pod.Name}
	f.ledger.Inform(func(w *world.World) {
		if !reservation.Expected(w, s.Landing) && !reservation.BeforeLoad(w, s.Landing) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.candidates[s.Pod] = s
		}
	})
}

func (f *Finder) observe(w *world.World, change world.Edit) {
	var uid types.UID
	switch stored := change.New.(type) {
	case *world.Reservation:
		uid = stored.SubjectUID
	case *api.Pod:
		uid = ptr.Deref(stored.Status.ClusterPod, api.ClusterPodStatus{}).UID
	default:
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if s, ok := f.candidates[uid]; ok && reservation.Expected(w, s.Landing) {
		delete(f.candidates, uid)
	}
}

// Run works until ctx ends.
func (f *Finder) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		found := f.find(ctx)
		landings.Add(float64(len(found)))
		for _, s := range found {
			err := wait.PollUntilContextTimeout(ctx, period, time.Minute, true, func(ctx context.Context) (bool, error) {
				return f.examine(ctx, s) == nil, nil
			})
			if err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot examine a pod that landed unchecked", "pod", klog.KRef(s.namespace, s.name))
			}
		}
	}, period)
}

// find takes the candidates that a current view does not clear.
func (f *Finder) find(ctx context.Context) []candidate {
	f.mu.Lock()
	maps.DeleteFunc(f.candidates, func(_ types.UID, s candidate) bool { return !f.cluster.Guards(s.namespace, s.Time) })
	before := slices.Collect(maps.Values(f.candidates))
	f.mu.Unlock()
	if len(before) == 0 {
		return nil
	}
	found, err := ledger.Decide(ctx, f.ledger, ledger.Options{DryRun: true}, func(tx *world.Tx) []candidate {
		return slices.DeleteFunc(slices.Clone(before), func(s candidate) bool {
			return reservation.BeforeLoad(tx.World, s.Landing)
		})
	})
	if err != nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	found = slices.DeleteFunc(found, func(s candidate) bool { return f.candidates[s.Pod] != s })
	for _, s := range before {
		delete(f.candidates, s.Pod)
	}
	return found
}

func (f *Finder) examine(ctx context.Context, s candidate) error {
	pod, err := f.cluster.Unplaced(ctx, s.namespace, s.name)
	if pod == nil || pod.UID != s.Pod || world.Finished(&pod.Pod) {
		return err
	}
	described, err := f.cluster.Describe(ctx, core.FromCache, pod)
	if err != nil {
		return err
	}
	causes, err := ledger.Decide(ctx, f.ledger, ledger.Options{Background: true}, func(tx *world.Tx) []world.Cause {
		return fit.ReportUnchecked(tx, described, s.Host)
	})
	if len(causes) > 0 {
		violations.Inc()
	}
	return err
}
