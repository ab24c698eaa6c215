package fit

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Set is the bindings of one call. A single binding is a set of one that is not Atomic.
type Set struct {
	Name     string
	Atomic   bool
	Requests []Request
	// Deadline, unless zero, is when the bindings of cluster pods are given up if they have not been delivered.
	// The ledger takes it by the replica's clock, and gives it to the rules by the cluster's.
	Deadline time.Time
	// Victims are for an Atomic set, or a set of one. Preflight and WhenBroken are for an Atomic set.
	Victims    []Victim
	Preflight  bool
	WhenBroken api.WhenBroken
	// Guard is nil unless the set comes from the guard.
	Guard *Guarded
}

// Request asks for one pod to be bound to one host. Its names and metadata are valid in themselves.
type Request struct {
	Namespace, Pod, Host string
	Annotations, Labels  map[string]string
	Preconditions        metav1.Preconditions
	// Policy is empty if the caller gave none.
	Policy api.FailurePolicy
	// Cluster is the cluster's pod of this name, if there is one. Without it no record is touched.
	Cluster *constraint.ClusterPod
	// Denial has the cluster's words, if it has denied a dry run of the binding.
	Denial string
	// Assuming is true on the routes of stock schedulers; see constraint.Candidate.
	Assuming bool
	// Gone lists cluster pods that are known to have ended, whether or not the world shows that yet.
	Gone []types.UID
}

// Verdict is the outcome of one Request.
//
// If any verdict of a set is Invalid or Unauthorized, or any of an Atomic set has Causes, nothing is stored, and the
// Result of the others says only what would have been.
type Verdict struct {
	Result api.BindingResult
	// Invalid is set if the pod's metadata would be invalid after the merge. Paths are relative to the binding.
	Invalid field.ErrorList
	// Unauthorized has the positions of the victims for which MayFail must be settled. It is the same in every verdict.
	Unauthorized []int
	// Causes come with the result Refused. A missing pod is the cause PodNotFound.
	Causes []world.Cause
	// Pod is the bound berth pod or record. It belongs to the world, and after the commit it has its new
	// resourceVersion. It is nil on a refusal, and for a cluster pod that someone else binds.
	Pod *api.Pod
	// Given lists the claims that the binding served.
	constraint.Given
	// InCluster is true if the request turned out to mean the cluster's pod.
	InCluster bool
	// Failure is the pod's status message if the refusal fails the pod, and otherwise empty.
	// The rules cannot fail a cluster pod: that is left to the caller.
	Failure string

	// Turn is beyond reservation.AsProbe if the guard's write would pass, but its writer's window is full.
	Turn reservation.Turn
	// Rivalry may come with the Causes against the guard's write.
	Rivalry *Rivalry
	// candidate is set if the request placed its pod.
	candidate *constraint.Candidate
}

func refusal(causes []world.Cause) Verdict { return Verdict{Result: api.ResultRefused, Causes: causes} }
