package guard

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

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
	installed = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_guard_installed", Help: "1 while the cluster has the ValidatingWebhookConfiguration berth-guard.",
	})
	seenBound = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_pods_seen_bound_total",
		Help: "Pods outside kube-system and berth-system that this replica saw get a node, by any route.",
	})
)

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(decisions, causes, installed, seenBound)
	for _, m := range []mode{audit, enforce} {
		for _, result := range []string{resultAllowed, m.refusal(), resultError} {
			decisions.WithLabelValues(string(m), result)
		}
	}
})

func (m mode) refusal() string {
	if m == audit {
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
		for _, cause := range ptr.Deref(j.refusal.Details, metav1.StatusDetails{}).Causes {
			causes.WithLabelValues(string(m), g.schedulers.label(j.scheduler), string(cause.Type)).Inc()
		}
	}
	decisions.WithLabelValues(string(m), result).Inc()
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
	cluster.Webhooks.OnChange(func(change core.Change[metav1.PartialObjectMetadata]) {
		switch {
		case change.Latest().Name != "berth-guard":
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
