// Package extender lets a stock kube-scheduler commit through berth, by the verbs filter and bind.
package extender

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/cluster/binder"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	prefix = "/apis/berth.dev/v1alpha1/extender/"
	// Without nodeCacheCapable a filter call carries every candidate Node in full.
	maxFilterBytes = 64 << 20
	maxBindBytes   = 64 << 10
)

// Extender serves the two verbs.
type Extender struct{ Binder *binder.Binder }

// Wrap puts the extender in front of other routes. It must be behind authentication and authorization.
func (e Extender) Wrap(routes http.Handler) http.Handler {
	bodies := newBudget()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case prefix + "filter":
			serve(w, r, bodies, maxFilterBytes, e.filter)
		case prefix + "bind":
			serve(w, r, bodies, maxBindBytes, e.bind)
		default:
			routes.ServeHTTP(w, r)
		}
	})
}

// serve answers any well-formed call with 200, because kube-scheduler reads no other reply.
// A verb's error is for a malformed one.
func serve[Args, Result any](
	w http.ResponseWriter, r *http.Request, bodies budget, limit int64, verb func(context.Context, *Args) (*Result, error),
) {
	if r.Method != http.MethodPost {
		info, _ := request.RequestInfoFrom(r.Context())
		reject(w, apierrors.NewMethodNotSupported(api.Resource("extender"), info.Verb))
		return
	}
	release, refusal := bodies.reserve(r, limit)
	if refusal != nil {
		reject(w, refusal)
		return
	}
	defer release()
	var args Args
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit)).Decode(&args)
	if _, exceeded := errors.AsType[*http.MaxBytesError](err); exceeded {
		reject(w, tooLarge(limit))
		return
	}
	var result *Result
	if err == nil {
		result, err = verb(r.Context(), &args)
	}
	if err != nil {
		reject(w, apierrors.NewBadRequest("the extender's arguments are malformed: "+err.Error()))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // The caller has gone.
}

func reject(w http.ResponseWriter, err *apierrors.StatusError) {
	status := responsewriters.ErrorToAPIStatus(err)
	if seconds, later := apierrors.SuggestsClientDelay(err); later {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
