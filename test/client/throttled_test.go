package client_test

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

func withRetryAfter(then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		w.Header().Set("Retry-After", "0")
		then(w, r, server)
	}
}

var throttled = withRetryAfter(answer(apierrors.NewTooManyRequests("injected", 0)))

func TestTooManyRequestsStoresNothingAndIsNoUnknownOutcome(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "1")
	binding := w.binding("web", w.host("h", "1"))
	_, err := w.proxy(http.MethodPost, "/binding", forever, throttled).client.Bind(w.ctx, binding, create)
	if !apierrors.IsTooManyRequests(err) || errors.Is(err, scheduling.ErrOutcomeUnknown) {
		t.Errorf("got %v, want the 429 alone", err)
	}
}

func TestARefusalAfterTooManyRequestsIsARefusal(t *testing.T) {
	w := newWorld(t)
	binding := w.binding("missing", w.host("h", "1"))
	_, err := w.proxy(http.MethodPost, "/binding", 2, throttled).client.Bind(w.ctx, binding, create)
	equal(t, "PodNotFound", refusalOf(t, err).Has(v1alpha1.CausePodNotFound), true)
}

func TestTooManyRequestsDoesNotHideAnEarlierCommit(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "1")
	var committed atomic.Bool
	p := w.proxy(http.MethodPost, "/binding", forever, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if committed.Swap(true) {
			throttled(w, r, server)
		} else {
			afterCommit(withRetryAfter(unavailable))(w, r, server)
		}
	})
	host := w.host("h", "1")
	if _, err := p.client.Bind(w.ctx, w.binding("web", host), create); !errors.Is(err, scheduling.ErrOutcomeUnknown) {
		t.Errorf("got %v, want an unknown outcome", err)
	}
	equal(t, "host", w.storedPod("web").Spec.Host, host)
}
