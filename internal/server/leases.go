package server

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/reconcile"
)

// routingDelay is the period of the readiness probe, after which a Service sends requests to a replica that is ready.
const routingDelay = 5 * time.Second

// countLeases lets leases run out from when a ready server gets requests until it begins to shut down.
func (s *server) countLeases(serving context.Context) {
	reachable := func(context.Context) error { return nil }
	if !s.options.standalone {
		select {
		case <-serving.Done():
		case <-time.After(routingDelay):
		}
		reachable = s.clusterAnswers()
	}
	reconcile.ConfirmUptime(serving, s.ledger, reachable)
}

// clusterAnswers gives a check that kube-apiserver, through which renewals come, has answered within askPeriod.
func (s *server) clusterAnswers() func(context.Context) error {
	const askPeriod, patience = time.Second, 3 * time.Second
	var answered time.Time
	return func(ctx context.Context) error {
		if time.Since(answered) < askPeriod {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err := s.cluster.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
		if err != nil && core.Classify(err) == core.Transient {
			return err
		}
		answered = time.Now()
		return nil
	}
}

// orUrgent keeps two requests out of the bound on those in flight, which others could use up. A renewal that is turned
// away costs a holder its member, and a call to the guard lets a write through unchecked.
func orUrgent(longRunning request.LongRunningRequestCheck) request.LongRunningRequestCheck {
	return func(r *http.Request, info *request.RequestInfo) bool {
		return info.Subresource == "renew" || info.Resource == "guard" || longRunning(r, info)
	}
}
