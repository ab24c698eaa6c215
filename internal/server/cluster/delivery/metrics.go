package delivery

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// The values of the label "result".
const (
	resultDelivered = "delivered"
	resultRetried   = "retried"
	resultReleased  = "released"
)

var (
	lag = metrics.NewHistogram(&metrics.HistogramOpts{
		Name: "berth_delivery_lag_seconds", Help: "Time from the commit of a cluster pod's binding until it was delivered.",
		Buckets: metrics.ExponentialBuckets(0.005, 2, 18),
	})
	deliveries = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_deliveries_total",
		Help: "Bindings that this replica delivered or released, and attempts that it will repeat, by result.",
	}, []string{"result"})
	pending = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_deliveries_pending", Help: "Records that are Pending or Releasing, whichever replica committed them.",
	})
)

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(lag, deliveries, pending)
	for _, result := range []string{resultDelivered, resultRetried, resultReleased} {
		deliveries.WithLabelValues(result)
	}
})
