package audit

import (
	"maps"
	"slices"
	"sync"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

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
	runs  map[string]run
	nodes map[string]time.Time
	// allocations has the recent ones, by claim.
	allocations map[types.UID]move
	moves       moves
}

func newActivity() *activity {
	return &activity{runs: map[string]run{}, nodes: map[string]time.Time{}, allocations: map[types.UID]move{}}
}

type run struct{ first, last time.Time }

func (a *activity) follow(cluster *core.Cluster) {
	note := func(edit func(now time.Time)) {
		a.mu.Lock()
		defer a.mu.Unlock()
		edit(cluster.Clock.Now())
	}
	cluster.Nodes.OnChange(func(node core.Change[api.Host]) {
		if node.Old == nil || !host.Mirrors(node.Old, node.New) {
			note(func(now time.Time) {
				if a.moves.add(move{at: now}); node.Old != nil {
					a.nodes[node.Old.Name] = now
				}
			})
		}
	})
	cluster.Pods.OnChange(func(change core.Change[core.Pod]) {
		switch old, pod := change.Old, change.New; {
		case old != nil && old.Spec.Host != "" && (pod == nil || ending(pod) && !ending(old)):
			note(func(now time.Time) { a.moves.add(move{now, "", old.Namespace, old.Labels}) })
		case pod != nil && pod.Spec.Host != "" && (old == nil || old.Spec.Host == ""):
			note(func(now time.Time) { a.moves.add(move{now, pod.Scheduler, pod.Namespace, pod.Labels}) })
		}
	})
	cluster.DeviceClaims.OnChange(func(claim core.Change[resourcev1.ResourceClaim]) {
		if claim.New != nil && claim.New.Status.Allocation != nil &&
			(claim.Old == nil || claim.Old.Status.Allocation == nil) {
			note(func(now time.Time) { a.allocations[claim.New.UID] = move{at: now, by: a.allocations[claim.New.UID].by} })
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
	a.moves.add(move{now, scheduler, pod.Pod.Namespace, pod.Pod.Labels})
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

func (a *activity) since(o Objection) (nodeChanged, othersActive bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.nodes[o.Node].After(o.Since), o.Subject != nil && slices.ContainsFunc(o.Causes, world.Cause.OfCompany) &&
		a.moves.concern(o.Subject, o.Scheduler, o.Since)
}

func (a *activity) allocate(scheduler string, claim types.UID, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.allocations[claim] = move{at: now, by: scheduler}
}

func (a *activity) knows(scheduler string, claim types.UID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	allocation, recent := a.allocations[claim]
	return !recent || allocation.by == scheduler
}

func (a *activity) forget(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.nodes, func(_ string, at time.Time) bool { return now.Sub(at) > maxBacklog })
	maps.DeleteFunc(a.allocations, func(_ types.UID, m move) bool { return now.Sub(m.at) > maxBacklog })
	maps.DeleteFunc(a.runs, func(_ string, r run) bool { return now.Sub(r.last) > maxBacklog })
}
