package server

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

const (
	commitsCheck = "commits"
	commitWait   = 3 * time.Second
)

// watchCommitter shows the committer's state to probes, and to alerts where nothing probes.
// Liveness fails only for what a restart mends, and never for a start that is slow.
func (s *server) watchCommitter(context.Context) error {
	var started atomic.Bool
	// Anybody may probe, and each commit costs etcd a write to its log.
	var probing singleflight.Group
	s.config.AddReadyzChecks(
		healthz.NamedCheck("ledger", func(*http.Request) error { return s.ledger.Ready() }),
		healthz.NamedCheck("started", func(*http.Request) error {
			if err := s.ledger.Ready(); err != nil && !started.Load() {
				return err
			}
			started.Store(true)
			return nil
		}),
		healthz.NamedCheck(commitsCheck, func(*http.Request) error {
			_, err, _ := probing.Do("", func() (any, error) {
				ctx, cancel := context.WithTimeout(s.work, commitWait)
				defer cancel()
				if err := s.ledger.Ready(); err != nil {
					return nil, err
				}
				return nil, s.ledger.ProbeCommit(ctx)
			})
			return err
		}))
	s.config.AddHealthChecks(healthz.NamedCheck("committer", func(*http.Request) error { return s.ledger.Live() }))
	return s.gauge("berth_committer_stuck", "1 while the committer is stuck in its own work, and otherwise 0.",
		func() float64 {
			if s.ledger.Live() != nil {
				return 1
			}
			return 0
		})
}

// gauge exports a value for as long as the server runs.
func (s *server) gauge(name, help string, value func() float64) error {
	gauge := metrics.NewGaugeFunc(&metrics.GaugeOpts{Name: name, Help: help}, value)
	s.cleanups = append(s.cleanups, func() { legacyregistry.Registerer().Unregister(gauge) })
	return legacyregistry.Registerer().Register(gauge)
}
