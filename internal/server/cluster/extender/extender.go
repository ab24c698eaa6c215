package extender

import (
	"context"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/server/bodies"
	"berth.dev/berth/internal/server/cluster/call"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/decide"
)

const (
	// Without nodeCacheCapable a filter call carries every candidate Node in full, and a preempt call every victim.
	maxFilterBytes = 64 << 20
	maxBindBytes   = 64 << 10
	// smallBytes is a pod and the names of a few thousand nodes.
	smallBytes = 256 << 10
)

// Extender serves the verbs.
type Extender struct{ Decider *decide.Decider }

// Routes has a handler for each verb, by path. They must be behind authentication and authorization.
func (e Extender) Routes() map[string]http.Handler {
	registerMetrics()
	budget := bodies.NewBudget(2*maxFilterBytes, smallBytes)
	return map[string]http.Handler{
		call.Prefix + "extender/filter":  route(budget, maxFilterBytes, "filter", e.filter),
		call.Prefix + "extender/preempt": route(budget, maxFilterBytes, "preempt", e.preempt),
		call.Prefix + "extender/bind":    route(budget, maxBindBytes, "bind", e.bind),
	}
}

func route[Args, Result any](
	budget bodies.Budget, maxBytes int64, name string, verb func(context.Context, *Args) (*Result, error),
) http.Handler {
	return call.Handler(budget, maxBytes, verb, func(error, io.Reader) *Result {
		decisions.WithLabelValues(name, "Error").Inc()
		return nil
	})
}

func (e Extender) podOf(pod *corev1.Pod) (*core.Pod, error) {
	if pod == nil || pod.Name == "" || pod.Namespace == "" {
		return nil, call.Malformed("the field Pod must have a name and a namespace")
	}
	return e.Decider.Cluster.PodOf(pod), nil
}
