package scheduling

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// podFailedSuffix ends the message of a refusal that also failed the pod. Released clients read it, and would
// take a further cause for a further reason, so the server says it in no other way.
const podFailedSuffix = "; the pod was failed"

// Refusal is berth's no to a binding, a gang or a claim. It wraps the server's own error, so
// apierrors.IsConflict, and IsNotFound for a single missing pod, work on it too.
type Refusal struct { //nolint:errname // It is the API's own word.
	// Causes lists every reason. There is at least one.
	Causes []Cause
	// PodFailed is true if the binding's failure policy also failed the pod. If the reply that
	// said so was lost, the retry finds the pod failed already, which is ErrOutcomeUnknown.
	PodFailed bool

	err error
}

// Cause is one reason for a refusal.
type Cause struct {
	// Type is one of the Cause constants in v1alpha1. Later releases may add more.
	Type metav1.CauseType
	// Message says the same for people.
	Message string
	// Pod and Host name the binding that the cause is about. They are empty for a claim or a victim.
	Pod, Host string
}

// Error returns the server's message.
func (r *Refusal) Error() string {
	if r.err == nil {
		return fmt.Sprintf("refused: %v", r.Causes)
	}
	return r.err.Error()
}

// Unwrap returns the server's error.
func (r *Refusal) Unwrap() error { return r.err }

// Has reports whether any cause is of this type.
func (r *Refusal) Has(cause metav1.CauseType) bool {
	return slices.ContainsFunc(r.Causes, func(c Cause) bool { return c.Type == cause })
}

// asRefusal turns the answer to these bindings, or to a claim if there are none, into a *Refusal
// if it is one.
func asRefusal(err error, bindings ...*v1alpha1.Binding) error {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || answer.ErrStatus.Details == nil {
		return err
	}
	status := answer.ErrStatus
	causes := status.Details.Causes
	switch {
	case apierrors.IsNotFound(err) && status.Details.Kind == "pods" && !apierrors.IsUnexpectedServerError(err):
		causes = []metav1.StatusCause{{Type: v1alpha1.CausePodNotFound, Message: status.Message}}
	case !apierrors.IsConflict(err) || len(causes) == 0 || apierrors.IsUnexpectedServerError(err):
		return err
	}
	refusal := &Refusal{PodFailed: strings.HasSuffix(status.Message, podFailedSuffix), err: err}
	for _, c := range causes {
		cause := Cause{Type: c.Type, Message: c.Message}
		if i := entryOf(c.Field); i < len(bindings) && !strings.HasPrefix(c.Field, "victims") {
			cause.Pod, cause.Host = bindings[i].Name, bindings[i].Target.Name
		}
		refusal.Causes = append(refusal.Causes, cause)
	}
	return refusal
}

// entryOf reads i from "bindings[i]". A single binding's causes have no such field.
func entryOf(field string) int {
	var i int
	if _, err := fmt.Sscanf(field, "bindings[%d]", &i); err != nil || i < 0 {
		return 0
	}
	return i
}
