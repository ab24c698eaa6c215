package server

import (
	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"

	"berth.dev/berth/pkg/registry"
)

// These limit all events, so that a storm of refusals cannot take etcd from the commits.
const (
	eventsPerSecond = 50
	eventBurst      = 1024
)

// startEvents sends events to the cluster, or without one serves them.
func (s *server) startEvents(api *registry.API) (err error) {
	var sink record.EventSink
	if s.cluster != nil {
		sink = &typedcorev1.EventSinkImpl{Interface: s.cluster.CoreV1().Events(corev1.NamespaceAll)}
	} else if sink, err = api.InstallCore(s.work, s.generic, s.options.eventTTL); err != nil {
		return err
	}
	// A call to the cluster's sink cannot be cancelled, so a shutdown does not wait for this as it does for the loops.
	go s.recorder.Run(s.work, sink, flowcontrol.NewTokenBucketRateLimiter(eventsPerSecond, eventBurst))
	return nil
}
