package world

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Cause is one reason for a refusal.
type Cause struct {
	Type    metav1.CauseType
	Message string
	// Field is the part of the request that the cause is about, if that is not the binding itself.
	Field string
	// Subject is what the cause is about, if that reads the same on every host, such as the name of a resource.
	Subject string
	// Inherent is true if the host would refuse even with nothing on it.
	Inherent bool
	// Unsettled is true if bindings that are under way at the same time may put it right.
	Unsettled bool
	// ByNominee is true if it stands only because of a pod that is nominated for the host.
	ByNominee bool
	// Other is a pod that stands in the way. The message leaves it out, since not everybody may know of it.
	Other    types.NamespacedName
	OtherUID types.UID
	// VictimNamespace is that of the victim which the message is about, if it is about one.
	VictimNamespace string
}

// MayPass reports whether waiting could help.
func (c Cause) MayPass() bool { return !c.Inherent && !api.IsUnfit(c.Type) }

// OfCompany reports whether a cause is the pod's own affinity or spread, which take nothing from other pods.
func (c Cause) OfCompany() bool {
	return c.Type == api.CausePodAffinityUnsatisfied || c.Type == api.CauseTopologySpreadViolated
}

// Because is a list of one cause.
func Because(causeType metav1.CauseType, format string, args ...any) []Cause {
	return []Cause{{Type: causeType, Message: fmt.Sprintf(format, args...)}}
}

// Naming adds the other pod to each cause that has one, if the reader may know of it.
func Naming(causes []Cause, visible func(types.NamespacedName) bool) []Cause {
	causes = slices.Clone(causes)
	for i, c := range causes {
		if c.Other.Name != "" && visible(c.Other) {
			causes[i].Message += ", " + c.Other.String()
		}
	}
	return causes
}

// NamingWithin is Naming for words that anyone in a namespace may come to read.
func NamingWithin(causes []Cause, namespace string) []Cause {
	causes = Naming(causes, func(other types.NamespacedName) bool { return other.Namespace == namespace })
	for i, c := range causes {
		if c.VictimNamespace != "" && c.VictimNamespace != namespace {
			causes[i].Message = "a victim in another namespace stands against it"
		}
	}
	return causes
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
type Answer[T any] struct {
	// Object belongs to the world: copy it before changing it or handing it on.
	Object    T
	Objection Objection
	// Causes come with the objection Refused.
	Causes []Cause
	// Warning is for the sender of an object that was stored.
	Warning string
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
	PoolWaitsForHost
	PriorityTooHigh
	NotHolder // of the claim
	Refused
)

// UIDCauses checks the precondition on the uid.
func UIDCauses(obj Object, want metav1.Preconditions) []Cause {
	if want.UID == nil || *want.UID == obj.GetUID() {
		return nil
	}
	return Because(api.CausePreconditionFailed, "%q has the uid %q, not %q", obj.GetName(), obj.GetUID(), *want.UID)
}

// VersionCauses checks the precondition on the resourceVersion.
func VersionCauses(obj Object, want metav1.Preconditions) []Cause {
	if want.ResourceVersion == nil || *want.ResourceVersion == obj.GetResourceVersion() {
		return nil
	}
	return Because(api.CausePreconditionFailed, "%q has the resourceVersion %q, not %q", obj.GetName(),
		obj.GetResourceVersion(), *want.ResourceVersion)
}

// StatusCauses puts causes in the API's form. The field says which entry of a set they are about, if any.
func StatusCauses(causes []Cause, field string) []metav1.StatusCause {
	var all []metav1.StatusCause
	for _, cause := range causes {
		all = append(all, metav1.StatusCause{Type: cause.Type, Message: cause.Message, Field: cmp.Or(cause.Field, field)})
	}
	return all
}
