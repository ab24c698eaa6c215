package reconcile

import (
	"sync"
	"time"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func poolGauge(name, help string, labels ...string) *metrics.GaugeVec {
	return metrics.NewGaugeVec(&metrics.GaugeOpts{Name: name, Help: help}, append([]string{"pool"}, labels...))
}

var (
	waitingClaims = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_waiting_claims", Help: "Claims that are Pending, in all pools.",
	})
	poolMembers = poolGauge("berth_pool_members", "Members of a pool, claimed or not, by state.", "state")
	poolClaimed = poolGauge("berth_pool_claimed_members", "Members of a pool that a claim holds.")
	poolWaiting = poolGauge("berth_pool_waiting_claims", "Claims on a pool that are Pending.")
	poolOldest  = poolGauge("berth_pool_oldest_wait_seconds", "Age of a pool's oldest Pending claim, or 0.")
	poolStalled = poolGauge("berth_pool_stalled", "1 while a pool's condition Stalled is True.")
	timeToBind  = metrics.NewHistogramVec(&metrics.HistogramOpts{
		Name:    "berth_pool_time_to_bind_seconds",
		Help:    "Time from a claim's creation to its binding, to the second. Each replica counts every claim.",
		Buckets: metrics.ExponentialBuckets(1, 2, 15),
	}, []string{"pool"})
	timeHeld = metrics.NewHistogramVec(&metrics.HistogramOpts{
		Name:    "berth_pool_hold_seconds",
		Help:    "Time from a claim's binding to its end. Each replica counts every claim.",
		Buckets: metrics.ExponentialBuckets(1, 2, 20),
	}, []string{"pool"})
	gaveUp = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_pool_gave_up_claims_total",
		Help: "Claims that ended while they waited. Each replica counts every claim.",
	}, []string{"pool"})

	memberStates = []api.MemberState{
		api.MemberRunning, api.MemberResuming, api.MemberHibernating,
		api.MemberInstalling, api.MemberDirty, api.MemberCleaning, api.MemberBroken,
	}
)

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(waitingClaims, poolMembers, poolClaimed, poolWaiting, poolOldest, poolStalled, timeToBind,
		timeHeld, gaveUp)
})

// poolMetrics has series only for the pools that exist. It belongs to the ledger's goroutine.
type poolMetrics struct {
	pools map[string]bool
	// since tells new bindings from those that are seen again when the view is loaded.
	since time.Time
}

func newPoolMetrics() *poolMetrics {
	return &poolMetrics{pools: map[string]bool{}, since: time.Now()}
}

func (m *poolMetrics) poolChanged(name string, current *api.Pool) {
	if current != nil {
		m.pools[name] = true
		// A series that first appears at 1 shows no increase.
		timeToBind.WithLabelValues(name)
		timeHeld.WithLabelValues(name)
		gaveUp.WithLabelValues(name)
		return
	}
	m.forget(name)
}

func (m *poolMetrics) forget(name string) {
	delete(m.pools, name)
	for _, state := range memberStates {
		poolMembers.Delete(map[string]string{"pool": name, "state": string(state)})
	}
	labels := map[string]string{"pool": name}
	for _, gauge := range []*metrics.GaugeVec{poolClaimed, poolWaiting, poolOldest, poolStalled} {
		gauge.Delete(labels)
	}
	timeToBind.Delete(labels)
	timeHeld.Delete(labels)
	gaveUp.Delete(labels)
}

func (m *poolMetrics) claimChanged(claim pair[api.Claim]) {
	c := claim.new
	if old := claim.old; old != nil && m.pools[old.Spec.Pool] && (c == nil || c.Status.Phase != old.Status.Phase) {
		switch {
		case old.Status.Phase == api.ClaimBound && old.Status.BoundTime != nil:
			timeHeld.WithLabelValues(old.Spec.Pool).Observe(max(0, time.Since(old.Status.BoundTime.Time).Seconds()))
		case old.Status.Phase == api.ClaimPending && (c == nil || c.Status.Phase != api.ClaimBound):
			gaveUp.WithLabelValues(old.Spec.Pool).Inc()
		}
	}
	if c == nil || c.Status.BoundTime == nil || !m.pools[c.Spec.Pool] {
		return
	}
	if claim.old == nil && c.Status.BoundTime.After(m.since) || claim.old != nil && claim.old.Status.BoundTime == nil {
		waited := c.Status.BoundTime.Sub(c.CreationTimestamp.Time).Truncate(time.Second)
		timeToBind.WithLabelValues(c.Spec.Pool).Observe(max(0, waited.Seconds()))
	}
}

func (m *poolMetrics) takeCensus(w *world.World) {
	waitingClaims.Set(float64(pool.Waiting(w)))
	for name := range m.pools {
		p := world.Get[*api.Pool](w, world.PoolKey(name))
		if p == nil { // It went while the view was not following.
			m.forget(name)
			continue
		}
		c := pool.CensusOf(w, p)
		for _, state := range memberStates {
			poolMembers.WithLabelValues(name, string(state)).Set(float64(c.States[state]))
		}
		var oldest, stalled float64
		if c.Waiting > 0 {
			oldest = time.Since(c.WaitingSince).Seconds()
		}
		if c.Stalled {
			stalled = 1
		}
		poolClaimed.WithLabelValues(name).Set(float64(c.Claimed))
		poolWaiting.WithLabelValues(name).Set(float64(c.Waiting))
		poolOldest.WithLabelValues(name).Set(oldest)
		poolStalled.WithLabelValues(name).Set(stalled)
	}
}
