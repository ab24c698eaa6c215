package server

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"

	clientscheme "berth.dev/berth/pkg/client/clientset/scheme"
	"berth.dev/berth/pkg/registry"
)

// The recorder limits the events about each object. These limit all of them, so that a storm
// of refusals cannot take etcd from the commits. Events beyond the recorder's queue are dropped.
const (
	eventsPerSecond = 50
	eventBurst      = 1024
)

func (s *server) makeRecorder() {
	s.events = record.NewBroadcaster(record.WithContext(s.work), record.WithCorrelatorOptions(record.CorrelatorOptions{SpamKeyFunc: spamKey}))
	s.recorder = s.events.NewRecorder(clientscheme.Scheme, corev1.EventSource{Component: "berth"})
}

// spamKey limits each reason by itself, so that a pod's many refusals cannot hide that it was then failed.
func spamKey(event *corev1.Event) string {
	about := &event.InvolvedObject
	return strings.Join([]string{about.Kind, about.Namespace, about.Name, string(about.UID), event.Reason}, "/")
}

// startEvents sends events to the cluster, or without one serves them.
func (s *server) startEvents(api *registry.API) (err error) {
	var sink record.EventSink
	if s.cluster != nil {
		sink = &typedcorev1.EventSinkImpl{Interface: s.cluster.CoreV1().Events(corev1.NamespaceAll)}
	} else if sink, err = api.InstallCore(s.work, s.generic, s.options.eventTTL); err != nil {
		return err
	}
	s.events.StartRecordingToSink(pacedSink{sink, s.work, flowcontrol.NewTokenBucketRateLimiter(eventsPerSecond, eventBurst)})
	return nil
}

// pacedSink slows the two calls that a recorder makes.
type pacedSink struct {
	record.EventSink
	ctx     context.Context
	limiter flowcontrol.RateLimiter
}

func (p pacedSink) Create(event *corev1.Event) (*corev1.Event, error) {
	if err := p.limiter.Wait(p.ctx); err != nil {
		return nil, err
	}
	return p.EventSink.Create(event)
}

func (p pacedSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	if err := p.limiter.Wait(p.ctx); err != nil {
		return nil, err
	}
	return p.EventSink.Patch(event, patch)
}
