package audit

import (
	"maps"
	"slices"
	"sync"
	"time"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// watchLag is how far behind the cluster a scheduler's view may be.
	watchLag = 5 * time.Second
	// maxBacklog bounds the time between a scheduler's decision and its write.
	maxBacklog = 5 * time.Minute
)

// activity is when the cluster last changed, by its own clock.
type activity struct {
	mu sync.Mutex
	// runs has each scheduler's latest run of writes.
	runs    map[string]run
	nodes   map[string]time.Time
	podLeft time.Time
}

type run struct{ first, last time.Time }

func (a *activity) follow(cluster *core.Cluster) {
	a.runs, a.nodes = map[string]run{}, map[string]time.Time{}
	cluster.Nodes.OnChange(func(node core.Change[api.Host]) {
		if node.Old == nil || host.Mirrors(node.Old, node.New) {
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.nodes[node.Old.Name] = cluster.Clock.Now()
	})
	cluster.Pods.OnChange(func(pod core.Change[core.Pod]) {
		if pod.Old != nil && pod.Old.Spec.Host != "" && (pod.New == nil || ending(pod.New) && !ending(pod.Old)) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.podLeft = cluster.Clock.Now()
		}
	})
}

func ending(pod *core.Pod) bool { return pod.DeletionTimestamp != nil || world.Finished(&pod.Pod) }

// write notes a write of a pod, and gives the earliest time at which its scheduler may have seen the cluster.
//
// A scheduler decides faster than it may write, so any write of a run may have been decided before the first. But it
// has seen all that came before the pod itself, since a watch shows pods in order.
func (a *activity) write(scheduler string, pod *constraint.ClusterPod, now time.Time) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	scheduler = reports.Slot(a.runs, scheduler)
	r := a.runs[scheduler]
	if now.Sub(r.last) > watchLag {
		r.first = now
	}
	a.runs[scheduler] = run{r.first, now}
	if pod.Pod.ResourceVersion == "" {
		return now.Add(-watchLag)
	}
	bounds := []time.Time{now.Add(-maxBacklog), pod.Pod.CreationTimestamp.Time}
	// A pod that is nominated, or has claims, may have been kept waiting since the decision.
	if pod.NominatedNode == "" && len(pod.Claims)+len(pod.DeviceClaims) == 0 {
		bounds = append(bounds, r.first.Add(-watchLag))
	}
	return slices.MaxFunc(bounds, time.Time.Compare)
}

func (a *activity) since(since time.Time, scheduler, node string) (nodeChanged, othersActive bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, r := range a.runs {
		othersActive = othersActive || name != scheduler && r.last.After(since)
	}
	return a.nodes[node].After(since), othersActive || a.podLeft.After(since)
}

func (a *activity) forget(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.nodes, func(_ string, at time.Time) bool { return now.Sub(at) > maxBacklog })
	maps.DeleteFunc(a.runs, func(_ string, r run) bool { return now.Sub(r.last) > maxBacklog })
}
