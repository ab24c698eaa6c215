package extender

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

var decisions = metrics.NewCounterVec(&metrics.CounterOpts{
	Name: "berth_extender_decisions_total",
	Help: "Answers of the extender, by verb and result. A filter or a preempt is Refused if it keeps no node.",
}, []string{"verb", "result"})

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(decisions)
	for _, verb := range []string{"filter", "preempt", "bind"} {
		for _, result := range []string{"Allowed", "Refused", "Error"} {
			decisions.WithLabelValues(verb, result)
		}
	}
})

func count(verb string, allowed bool, err error) {
	result := "Refused"
	if err != nil {
		result = "Error"
	} else if allowed {
		result = "Allowed"
	}
	decisions.WithLabelValues(verb, result).Inc()
}
