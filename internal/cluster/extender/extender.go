// Package extender lets a stock kube-scheduler commit through berth, by the verbs filter, preempt and bind.
package extender

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/bodies"
	"berth.dev/berth/internal/cluster/binder"
	"berth.dev/berth/internal/cluster/call"
	"berth.dev/berth/internal/cluster/core"
)

const (
	// Without nodeCacheCapable a filter call carries every candidate Node in full, and a preempt call every victim.
	maxFilterBytes = 64 << 20
	maxBindBytes   = 64 << 10
	// smallBytes is a pod and the names of a few thousand nodes.
	smallBytes = 256 << 10
)

// Extender serves the verbs.
type Extender struct{ Binder *binder.Binder }

// Routes has a handler for each verb, by path. They must be behind authentication and authorization.
func (e Extender) Routes() map[string]http.Handler {
	registerMetrics()
	budget := bodies.NewBudget(2*maxFilterBytes, smallBytes)
	unread := func(verb string) func() { return decisions.WithLabelValues(verb, "Error").Inc }
	return map[string]http.Handler{
		call.Prefix + "extender/filter":  call.Handler(budget, maxFilterBytes, e.filter, unread("filter")),
		call.Prefix + "extender/preempt": call.Handler(budget, maxFilterBytes, e.preempt, unread("preempt")),
		call.Prefix + "extender/bind":    call.Handler(budget, maxBindBytes, e.bind, unread("bind")),
	}
}

func (e Extender) podOf(pod *corev1.Pod) (*core.Pod, error) {
	if pod == nil || pod.Name == "" || pod.Namespace == "" {
		return nil, call.Malformed("the field Pod must have a name and a namespace")
	}
	return e.Binder.Cluster.PodOf(pod), nil
}
