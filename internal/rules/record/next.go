package record

import (
	"fmt"
	"time"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Observed is what a replica knows of a record's pod.
type Observed struct {
	// Pod is nil only if it is gone for certain. Each state that Next acts on is one that a pod never leaves, so a cache
	// is evidence enough.
	Pod *api.Pod
	// Now is by the cluster's clock.
	Now time.Time
}

// Verb is a thing to do about a record.
type Verb int

// The verbs.
const (
	Rest Verb = iota
	// Deliver takes the binding further: the node, the victims, the volumes, the gang's barrier, and then the pod.
	Deliver
	// Confirm makes the record Delivered.
	Confirm
	// GiveUp makes it Releasing.
	GiveUp
	// Fence moves the pod's resourceVersion, and then does as Free.
	Fence
	// Free makes it Released.
	Free
	// CopyPhase gives it the phase of its pod.
	CopyPhase
	// DeletePod is for a delivered pod of a broken gang, so that its owner starts the gang afresh.
	DeletePod
	// Remove is for a record that its user deleted, and Drop for one whose pod is gone.
	Remove
	Drop
)

// Action is a verb, and why, if it gives a binding up.
type Action struct {
	Verb            Verb
	Reason, Message string
}

// Next says what to do about a record.
func Next(record *api.Pod, o Observed) Action {
	switch pod := o.Pod; {
	case discardable(record):
		return Action{Verb: Remove}
	case pod == nil:
		return Action{Verb: Drop}
	case outOfDate(record, pod):
		return Action{Verb: CopyPhase}
	case MustBeDeleted(record) && pod.DeletionTimestamp == nil:
		return Action{Verb: DeletePod}
	case !Undelivered(record):
		return Action{Verb: Rest}
	case pod.Spec.Host == record.Spec.Host:
		return Action{Verb: Confirm}
	case pod.Spec.Host != "":
		why := fmt.Sprintf("the pod was bound to node %q by someone else", pod.Spec.Host)
		return Action{Free, api.ReasonHostMismatch, why}
	case pod.DeletionTimestamp != nil:
		return Action{Free, api.ReasonPodEnded, "the pod is being deleted"}
	case world.Finished(pod):
		return Action{Free, api.ReasonPodEnded, "the pod is " + string(pod.Status.Phase)}
	case record.Status.ClusterPod.Delivery == api.DeliveryReleasing:
		return Action{Fence, record.Status.Reason, record.Status.Message}
	}
	if reason, message := Abandoned(record, o.Now); reason != "" {
		return Action{GiveUp, reason, message}
	}
	return Action{Verb: Deliver}
}
