// Package call serves the routes whose bodies are plain JSON, and no objects of berth's API.
package call

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/server/bodies"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Prefix starts the path of each route.
const Prefix = "/apis/berth.dev/v1alpha1/"

// Handler decodes a POST, and answers with the verb's result or with the status of its error.
// It calls unread for a call that does not reach the verb, which may still give an answer.
func Handler[Args, Result any](
	budget bodies.Budget, maxBytes int64, verb func(context.Context, *Args) (*Result, error),
	unread func(refusal error, body io.Reader) *Result,
) http.Handler {
	limit := bodies.Limit{Bytes: maxBytes}
	serve := func(r *http.Request) (result *Result, err error) {
		read := false
		defer func() {
			if !read {
				if result = unread(err, r.Body); result != nil {
					err = nil
				}
			}
		}()
		if r.Method != http.MethodPost {
			return nil, wrongMethod(r)
		}
		release, refusal := budget.Reserve(r, limit)
		if refusal != nil {
			return nil, refusal
		}
		defer release()
		body, refusal := limit.Read(r)
		if refusal != nil {
			return nil, refusal
		}
		var args Args
		if err := json.Unmarshal(body, &args); err != nil {
			return nil, Malformed(err.Error())
		}
		read = true
		return verb(r.Context(), &args)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := serve(r)
		if err != nil {
			reject(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // The caller has gone.
	})
}

// Report answers a GET with what read gives, or with the status of its error.
func Report[T any](read func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			reject(w, wrongMethod(r))
			return
		}
		report, err := read(r)
		if err != nil {
			reject(w, err)
			return
		}
		responsewriters.WriteRawJSON(http.StatusOK, report, w)
	})
}

func wrongMethod(r *http.Request) error {
	info, _ := request.RequestInfoFrom(r.Context())
	return apierrors.NewMethodNotSupported(api.Resource(info.Resource), info.Verb)
}

// Malformed refuses a call for what its body says.
func Malformed(why string) error { return apierrors.NewBadRequest("the body is malformed: " + why) }

func reject(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		refusal = apierrors.NewServiceUnavailable(err.Error())
	}
	if seconds, later := apierrors.SuggestsClientDelay(refusal); later {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	status := responsewriters.ErrorToAPIStatus(refusal)
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
