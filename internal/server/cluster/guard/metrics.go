package guard

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/server/cluster/audit"
	"berth.dev/berth/internal/server/cluster/core"
)

// The values of the label "result".
const (
	resultAllowed     = "Allowed"
	resultRefused     = "Refused"
	resultWouldRefuse = "WouldRefuse"
	resultError       = "Error"
	resultDeferred    = "Deferred"
)

var (
	decisions = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_guard_decisions_total", Help: "Answers of the guard, by mode and result. Dry runs are not counted.",
	}, []string{"mode", "result"})
	causes = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_guard_causes_total",
		Help: "Causes for which the guard refused a write, or would have, by the pod's schedulerName.",
	}, []string{"mode", "scheduler", "cause"})
	objections = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_guard_objections_total",
		Help: "Writes that the guard refused, or would have, by scheduler and by kind: a race or a disagreement.",
	}, []string{"mode", "scheduler", "kind"})
	installed = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_guard_installed", Help: "1 while the cluster has the ValidatingWebhookConfiguration berth-guard.",
	})
	seenBound = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_pods_seen_bound_total",
		Help: "Pods outside kube-system and berth-system that this replica saw get a node, by any route.",
	})
)

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(decisions, causes, objections, installed, seenBound)
	for _, m := range []mode{auditing, enforcing} {
		for _, result := range []string{resultAllowed, m.refusal(), resultError} {
			decisions.WithLabelValues(string(m), result)
		}
	}
})

func (m mode) refusal() string {
	if m == auditing {
		return resultWouldRefuse
	}
	return resultRefused
}

func (g *Guard) count(m mode, j judgement, err error) {
	result := resultAllowed
	switch {
	case err != nil:
		result = resultError
		klog.V(2).InfoS("The guard cannot answer", "mode", m, "reason", err)
	case isDeferral(j.refusal):
		result = resultDeferred
	case j.refusal != nil:
		result = m.refusal()
		g.object(m, j.objection)
	}
	decisions.WithLabelValues(string(m), result).Inc()
}

func (g *Guard) object(m mode, o audit.Objection) {
	// Users' names are kept out of the metrics.
	scheduler := ""
	if !strings.HasPrefix(o.Scheduler, reports.ByUser) {
		scheduler = g.schedulers.label(o.Scheduler)
	}
	for _, cause := range o.Causes {
		causes.WithLabelValues(string(m), scheduler, string(cause.Type)).Inc()
	}
	o.Enforced = m == enforcing
	if kind := g.decider.Auditor.Note(o); kind != audit.Moot {
		objections.WithLabelValues(string(m), scheduler, string(kind)).Inc()
	}
}

// maxSchedulers bounds the series that pods' authors can bring about.
const maxSchedulers = 32

type schedulerNames struct {
	mu    sync.Mutex
	known []string
}

func (s *schedulerNames) label(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case slices.Contains(s.known, name):
	case len(s.known) == maxSchedulers:
		return "other"
	default:
		s.known = append(s.known, name)
	}
	return name
}

// watchCoverage keeps the two metrics that show a guard which is installed and gets no calls.
func watchCoverage(cluster *core.Cluster) {
	cluster.Webhooks.OnChange(func(change core.Change[core.Webhooks]) {
		switch {
		case change.Latest().Name != core.GuardName:
		case change.New == nil:
			installed.Set(0)
		default:
			installed.Set(1)
		}
	})
	cluster.Pods.OnChange(func(pod core.Change[core.Pod]) {
		if pod.Old != nil && pod.New != nil && pod.Old.Spec.Host != pod.New.Spec.Host &&
			!slices.Contains(exempt, pod.New.Namespace) {
			seenBound.Inc()
		}
	})
}
