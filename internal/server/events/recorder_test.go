package events

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// tally counts what is written, by reason, after it has answered with each of its errors.
type tally struct {
	record.EventSink
	errors  []error
	written map[string]int
}

func (s *tally) Create(event *corev1.Event) (*corev1.Event, error) {
	if len(s.errors) > 0 {
		err := s.errors[0]
		s.errors = s.errors[1:]
		return nil, err
	}
	s.written[event.Reason]++
	return event, nil
}

func (s *tally) Patch(event *corev1.Event, _ []byte) (*corev1.Event, error) {
	s.written["a repeat of "+event.Reason]++
	return event, nil
}

func tell(r *Recorder, reason string, pods int) {
	for i := range pods {
		r.Event(&corev1.ObjectReference{Kind: "Pod", Namespace: "ns", Name: fmt.Sprint("p", i)}, corev1.EventTypeWarning,
			reason, "why")
	}
}

// expectWritten runs the recorder for an hour of a fake clock.
func expectWritten(t *testing.T, errors []error, want map[string]int, fill func(*Recorder)) {
	sink := &tally{errors: errors, written: map[string]int{}}
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder()
		fill(r)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		r.Run(ctx, sink, flowcontrol.NewFakeAlwaysRateLimiter())
	})
	if !maps.Equal(sink.written, want) {
		t.Errorf("got %v, want %v", sink.written, want)
	}
}

func TestTheLargestGangIsToldInAStormOfRefusals(t *testing.T) {
	expectWritten(t, nil,
		map[string]int{"BindingRefused": ordinaryBound, api.ReasonGangBroken: 2046, api.ReasonDeliveryRefused: 1},
		func(r *Recorder) {
			tell(r, "BindingRefused", 20000)
			tell(r, api.ReasonGangBroken, 2046)
			tell(r, api.ReasonDeliveryRefused, 1)
		})
}

func TestAnEventOutlastsAnOutageButNotARefusal(t *testing.T) {
	errors := []error{apierrors.NewBadRequest("no"), apierrors.NewServiceUnavailable("down"), context.DeadlineExceeded}
	expectWritten(t, errors, map[string]int{"Expired": 1, "a repeat of Expired": 1}, func(r *Recorder) {
		tell(r, "Expired", 1)
		tell(r, "Expired", 1)
		// It is last to come and first to go, so it meets the refusal.
		tell(r, api.ReasonGangBroken, 1)
	})
}
