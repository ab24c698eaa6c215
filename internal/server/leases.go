package server

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/server/reconcile"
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

// orUrgent keeps two requests out of the bound on those in flight, which others could use up. A renewal that is turned
// away costs a holder its member, and a call to the guard lets a write through unchecked.
func orUrgent(longRunning request.LongRunningRequestCheck) request.LongRunningRequestCheck {
	return func(r *http.Request, info *request.RequestInfo) bool {
		return info.Subresource == "renew" || info.Resource == "guard" || longRunning(r, info)
	}
}
