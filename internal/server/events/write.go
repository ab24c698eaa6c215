package events

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
)

// retries gives an event about a minute, during which all others wait.
var retries = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 10}

// Run writes events to the sink, as fast as pace allows, until ctx ends.
// It also folds and limits the events about each object.
func (r *Recorder) Run(ctx context.Context, sink record.EventSink, pace flowcontrol.RateLimiter) {
	correlator := record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{SpamKeyFunc: spamKey})
	for event := r.next(ctx); event != nil; event = r.next(ctx) {
		folded, err := correlator.EventCorrelate(event)
		if err == nil && !folded.Skip {
			err = wait.ExponentialBackoffWithContext(ctx, retries, func(ctx context.Context) (bool, error) {
				if err := pace.Wait(ctx); err != nil {
					return false, err
				}
				written, err := write(sink, folded)
				if err == nil {
					correlator.UpdateState(written)
				} else if transient(err) {
					return false, nil
				}
				return true, err
			})
		}
		if err != nil && ctx.Err() == nil && !apierrors.IsAlreadyExists(err) &&
			!apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			klog.ErrorS(err, "Cannot write an event", "event", klog.KObj(event), "reason", event.Reason)
		}
	}
}

// next returns nil once ctx has ended.
func (r *Recorder) next(ctx context.Context) *corev1.Event {
	if ctx.Err() != nil {
		return nil
	}
	if len(r.urgent) > 0 {
		return <-r.urgent
	}
	select {
	case event := <-r.urgent:
		return event
	case event := <-r.ordinary:
		return event
	case <-ctx.Done():
		return nil
	}
}

// spamKey limits each reason by itself, so that a pod's many refusals cannot hide that it was then failed.
func spamKey(event *corev1.Event) string {
	about := &event.InvolvedObject
	return strings.Join([]string{about.Kind, about.Namespace, about.Name, string(about.UID), event.Reason}, "/")
}

func write(sink record.EventSink, folded *record.EventCorrelateResult) (*corev1.Event, error) {
	if folded.Event.Count > 1 {
		if written, err := sink.Patch(folded.Event, folded.Patch); !apierrors.IsNotFound(err) {
			return written, err
		}
	}
	folded.Event.ResourceVersion = ""
	return sink.Create(folded.Event)
}

// transient reports whether the sink was out of reach or busy, and has not judged the event.
func transient(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return !answered || status.Status().Code == http.StatusTooManyRequests ||
		status.Status().Code > http.StatusInternalServerError
}
