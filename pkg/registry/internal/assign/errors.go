// Package assign serves the requests that the ledger decides, and turns its answers into HTTP statuses.
package assign

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// failure gives an error of the ledger its status. An unknown outcome has no Retry-After: client-go
// would then repeat the request by itself, and a create with generateName would be stored twice.
func failure(err error) error {
	if errors.Is(err, ledger.ErrOverloaded) {
		return apierrors.NewTooManyRequests(err.Error(), 1)
	}
	if tooLarge, ok := errors.AsType[*ledger.TooLargeError](err); ok {
		return apierrors.NewRequestEntityTooLargeError(tooLarge.Error())
	}
	if unavailable, ok := errors.AsType[*ledger.UnavailableError](err); ok {
		if errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) {
			return apierrors.NewTimeoutError(unavailable.Error(), 0)
		}
		return apierrors.NewServiceUnavailable(unavailable.Error())
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status
	}
	return apierrors.NewInternalError(err)
}

// answerError gives the status of a decision about one existing object, or nil if it went well.
func answerError[T any](resource, name, refusal string, answer world.Answer[T], err error) error {
	switch {
	case err != nil:
		return failure(err)
	case answer.Objection == world.NotFound:
		return apierrors.NewNotFound(v1alpha1.Resource(resource), name)
	case answer.Objection == world.NotHolder:
		return apierrors.NewForbidden(v1alpha1.Resource(resource), name, errors.New("another user created the claim"))
	case answer.Objection != world.NoObjection:
		return conflict(resource, name, refusal, world.StatusCauses(answer.Causes, ""))
	}
	return nil
}

// maxCausesInMessage keeps the refusal of a large set readable. The details have every cause.
const maxCausesInMessage = 32

func conflict(resource, name, headline string, causes []metav1.StatusCause) *apierrors.StatusError {
	message := headline
	for i, cause := range causes[:min(len(causes), maxCausesInMessage)] {
		separator := "; "
		if i == 0 {
			separator = ": "
		}
		if cause.Field != "" {
			separator += cause.Field + ": "
		}
		message += separator + string(cause.Type) + ": " + cause.Message
	}
	if more := len(causes) - maxCausesInMessage; more > 0 {
		message += fmt.Sprintf("; and %d more", more)
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusConflict,
		Reason:  metav1.StatusReasonConflict,
		Message: message,
		Details: &metav1.StatusDetails{Group: v1alpha1.GroupName, Kind: resource, Name: name, Causes: causes},
	}}
}

func invalid(kind, name string, errs ...*field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Group: v1alpha1.GroupName, Kind: kind}, name, validation.Trim(errs))
}
