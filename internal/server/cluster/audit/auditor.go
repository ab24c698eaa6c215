package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/ledger"
)

// storePeriod gathers the objections that share a write.
const storePeriod = 500 * time.Millisecond

var stuckPods = metrics.NewGauge(&metrics.GaugeOpts{
	Name: "berth_guard_stuck_pods", Help: "Pods that the guard has kept refusing for five minutes, on any replica.",
})

var registerMetrics = sync.OnceFunc(func() { legacyregistry.MustRegister(stuckPods) })

// Objection is a write that the guard refused, or would have.
type Objection struct {
	Scheduler, User, Namespace, Pod, Node string
	// Owner is the UID of the controller that is creating the pod, if one is.
	Owner    types.UID
	Enforced bool
	Causes   []world.Cause
	Rivalry  *fit.Rivalry
	// Subject is the pod that Write was given, and Since what it gave.
	Subject *constraint.ClusterPod
	Since   time.Time
}

// Auditor adds a replica's objections to the stored report.
type Auditor struct {
	cluster  *core.Cluster
	ledger   *ledger.Ledger
	activity *activity
	stored   atomic.Pointer[world.Audit]

	mu      sync.Mutex
	pending reports.Objections
}

// New returns an auditor. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger) *Auditor {
	registerMetrics()
	a := &Auditor{cluster: cluster, ledger: l, activity: newActivity()}
	a.activity.follow(cluster)
	l.Observe(func(_ *world.World, change world.Edit) {
		if stored, ok := change.New.(*world.Audit); ok {
			a.stored.Store(stored)
		}
	})
	return a
}

// Write notes a scheduler's write of a pod, and gives the earliest time at which that may have seen the cluster.
func (a *Auditor) Write(scheduler string, pod *constraint.ClusterPod) time.Time {
	return a.activity.write(scheduler, pod, a.cluster.Clock.Now())
}

// Allocate notes a scheduler's allocation of devices to a claim.
func (a *Auditor) Allocate(scheduler string, claim types.UID) {
	a.activity.allocate(scheduler, claim, a.cluster.Clock.Now())
}

// Knows reports whether a scheduler must know of a claim's allocation, because that is old or its own.
func (a *Auditor) Knows(scheduler string, claim types.UID) bool {
	return a.activity.knows(scheduler, claim)
}

// Note adds an objection to the report, and gives its kind.
func (a *Auditor) Note(o Objection) Kind {
	e, now := Evidence{Causes: o.Causes, Rivalry: o.Rivalry}, a.cluster.Clock.Now()
	e.NodeChanged, e.OthersActive = a.activity.since(o)
	kind, rivals, causes := Classify(e)
	if kind == Moot {
		return kind
	}
	one, tally := reports.Objections{}, reports.Tally{LostTo: map[string]int64{}}
	if tally.Races = 1; kind == Disagreement {
		tally.Races, tally.Disagreements = 0, 1
		one.Disagreements = []reports.Disagreement{{
			Scheduler: o.Scheduler, Namespace: o.Namespace, Cause: string(causes[0].Type), Count: 1, Last: now,
			User: fmt.Sprintf("%.253s", o.User), Pod: o.Pod, Node: o.Node, Message: summary(causes),
		}}
	}
	for _, rival := range rivals {
		tally.LostTo[rival] = 1
	}
	if o.Enforced {
		tally.Refused = 1
		one.Streaks = []reports.Streak{{
			Namespace: o.Namespace, Key: cmp.Or(string(o.Owner), o.Pod), First: now, Last: now, Pod: o.Pod,
			Message: summary(o.Causes),
		}}
	}
	one.Schedulers = map[string]reports.Tally{o.Scheduler: tally}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending = a.pending.Plus(one, now)
	return kind
}

func summary(causes []world.Cause) string { return fmt.Sprintf("%.400s", world.Summary(causes)) }

// Run works until ctx ends.
func (a *Auditor) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := a.store(ctx); err != nil {
			klog.V(2).InfoS("Cannot store the guard's report for now", "reason", err)
		}
		a.activity.forget(a.cluster.Clock.Now())
		stuckPods.Set(float64(len(a.stuck(cmp.Or(a.stored.Load(), &world.Audit{}).Streaks))))
	}, storePeriod)
}

// store keeps what it could not store. If that did land after all, it is counted twice.
func (a *Auditor) store(ctx context.Context) error {
	a.mu.Lock()
	taken := a.pending
	a.pending = reports.Objections{}
	a.mu.Unlock()
	if taken.Schedulers == nil {
		return nil
	}
	err := ledger.Do(ctx, a.ledger, func(tx *world.Tx) {
		sum := cmp.Or(world.Read[*world.Audit](tx, world.AuditKey), &world.Audit{}).Plus(taken, tx.ClusterNow)
		tx.Put(&world.Audit{ObjectMeta: metav1.ObjectMeta{Name: world.AuditKey.Name}, Objections: sum})
	})
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pending = taken.Plus(a.pending, a.cluster.Clock.Now())
	}
	return err
}

// stuck leaves out the pods that have since got a node.
func (a *Auditor) stuck(streaks []reports.Streak) []reports.Streak {
	return slices.DeleteFunc(slices.Clone(streaks), func(s reports.Streak) bool {
		pod := a.cluster.Pods.Cached(s.Namespace, s.Pod)
		return !s.Stuck(a.cluster.Clock.Now()) || pod != nil && pod.Spec.Host != ""
	})
}

// Report has only the streaks that are stuck.
func (a *Auditor) Report(ctx context.Context) (reports.Audit, error) {
	if err := a.store(ctx); err != nil {
		return reports.Audit{}, err
	}
	report, err := ledger.Decide(ctx, a.ledger, ledger.Options{DryRun: true}, func(tx *world.Tx) reports.Audit {
		return reports.Audit{
			Objections: cmp.Or(world.Read[*world.Audit](tx, world.AuditKey), &world.Audit{}).Objections,
			Passed:     reservation.WatermarkOf(tx.World, reservation.Pods).Placements,
		}
	})
	report.Streaks = a.stuck(report.Streaks)
	return report, err
}
