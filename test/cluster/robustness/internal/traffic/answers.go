package traffic

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/cluster/robustness/internal/history"
)

// answered adds a call to the history, with the outcome that its error stands for.
func (c *client) answered(call history.Call, err error) {
	call.Sent, call.Outcome = c.view.Revision, history.Accepted
	if err != nil {
		call.Outcome, call.Message = history.Unknown, err.Error()
	}
	if failure, ok := errors.AsType[*apierrors.StatusError](err); ok {
		call.Outcome = c.outcomeOf(call.Route, failure.ErrStatus)
		if details := failure.ErrStatus.Details; details != nil && call.Outcome == history.Refused {
			for _, cause := range details.Causes {
				call.Causes = append(call.Causes, string(cause.Type))
			}
		}
	}
	c.witness.Answered(call)
}

func (c *client) outcomeOf(route history.Route, status metav1.Status) history.Outcome {
	guarded := route == history.CoreBinding || route == history.Creation || route == history.Allocation
	switch code := status.Code; {
	case code == http.StatusConflict, code == http.StatusNotFound && status.Details != nil && status.Details.Name != "",
		code == http.StatusForbidden && guarded && strings.Contains(status.Message, "denied the request"):
		return history.Refused
	case code == http.StatusTooManyRequests, code > http.StatusInternalServerError, c.Outage.Load(),
		// The strict guard fails a write when its replica does not answer.
		code == http.StatusInternalServerError && guarded:
		return history.Unknown
	}
	return history.Surprised
}

// refusal is the error that stands for a refusal inside a successful reply.
func refusal(message string, causes []metav1.StatusCause) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Code: http.StatusConflict, Message: message, Details: &metav1.StatusDetails{Causes: causes},
	}}
}
