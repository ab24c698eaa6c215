package server

import (
	"context"
	"net/http"

	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// watchCommitter shows a stuck committer to probes, and to alerts where nothing probes.
func (s *server) watchCommitter(context.Context) error {
	s.config.AddHealthChecks(healthz.NamedCheck("committer", func(*http.Request) error { return s.ledger.Live() }))
	stuck := metrics.NewGaugeFunc(&metrics.GaugeOpts{
		Name: "berth_committer_stuck", Help: "1 while the committer is stuck in its own work, and otherwise 0.",
	}, func() float64 {
		if s.ledger.Live() != nil {
			return 1
		}
		return 0
	})
	s.cleanups = append(s.cleanups, func() { legacyregistry.Registerer().Unregister(stuck) })
	return legacyregistry.Registerer().Register(stuck)
}
