package fit

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cause is one reason for a refusal. The rules leave its Field empty.
type Cause = metav1.StatusCause

func cause(causeType metav1.CauseType, format string, args ...any) Cause {
	return Cause{Type: causeType, Message: fmt.Sprintf(format, args...)}
}

// Summary puts causes on one line.
func Summary(causes []Cause) string {
	parts := make([]string, len(causes))
	for i, c := range causes {
		parts[i] = string(c.Type) + ": " + c.Message
	}
	return strings.Join(parts, "; ")
}

// Answer is the outcome of a create or a renewal: the object as stored, or an objection.
type Answer[T Object] struct {
	// Object belongs to the world: copy it before changing it or handing it on.
	Object    T
	Objection Objection
	// Causes come with the objection Refused.
	Causes []Cause
}

// Objection says why a create or a renewal stored nothing.
type Objection int

// The objections.
const (
	NoObjection Objection = iota
	AlreadyExists
	NotFound
	PoolNotFound
	PoolClosed // to the claim's namespace
	PoolTerminating
	Refused
)
