package server

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/reconcile"
)

// routingDelay is the period of the readiness probe, after which a Service sends requests to a replica that is ready.
const routingDelay = 5 * time.Second

// countLeases lets leases run out from when a ready server gets requests until it begins to shut down.
func (s *server) countLeases(serving context.Context) {
	if !s.options.standalone {
		select {
		case <-serving.Done():
		case <-time.After(routingDelay):
		}
	}
	reconcile.ConfirmUptime(serving, s.ledger)
}

// orRenewal keeps renewals out of the bound on requests in flight, which others' requests could otherwise use up.
func orRenewal(longRunning request.LongRunningRequestCheck) request.LongRunningRequestCheck {
	return func(r *http.Request, info *request.RequestInfo) bool {
		return info.Subresource == "renew" || longRunning(r, info)
	}
}
