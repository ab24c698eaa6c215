package server

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
)

var storeCreated = sync.OnceValue(func() *metrics.Gauge {
	gauge := metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_store_created_timestamp_seconds",
		Help: "When a server found no data and began an empty store, or 0 if that is not recorded.",
	})
	legacyregistry.MustRegister(gauge)
	return gauge
})

// reportOrigin keeps a loss of the data from passing unnoticed. Only a standalone server's first run is no news.
func (s *server) reportOrigin() {
	origin := s.backend.Origin()
	storeCreated().Set(float64(max(origin.Created.Unix(), 0)))
	if expected := s.firstRun && s.options.standalone && s.options.embedded(); origin.New && !expected {
		klog.Warningf("etcd held no data, so this is a new, empty store. If there was an earlier one, restore a backup. "+
			"Fencing tokens start above %d", origin.TokenOffset)
	}
}
