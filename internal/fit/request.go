package fit

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Set is the bindings of one call. A single binding is a set of one that is not Atomic.
type Set struct {
	Name     string
	Atomic   bool
	Requests []Request
}

// Request asks for one pod to be bound to one host. Its names and metadata are valid in themselves.
type Request struct {
	Namespace, Pod, Host string
	Annotations, Labels  map[string]string
	Preconditions        metav1.Preconditions
	// Policy is empty if the caller gave none.
	Policy api.FailurePolicy
	// Cluster is the cluster's pod of this name, if there is one. Without it no record is touched.
	Cluster *ClusterPod
	// Cached says that Cluster, or its absence, comes from a cache. That is good enough to bind on, and not to refuse on.
	Cached bool
}

// ClusterPod is a pod of the cluster, in the terms of the rules.
type ClusterPod struct {
	// Pod has the real pod's name, namespace, uid, resourceVersion, deletionTimestamp, annotations and labels;
	// its requests, tolerations and host ports; its node as the host; and its phase if that is final.
	Pod *api.Pod
	// Gated is true while the pod has scheduling gates.
	Gated bool
	// Selects applies the node selector and required node affinity. Nil selects every host.
	Selects func(*api.Host) bool
	// Claims has each PersistentVolumeClaim that the pod uses, once.
	Claims []VolumeClaim
}

// Verdict is the outcome of one Request.
//
// If any verdict of a set is Invalid, or any of an Atomic set has Causes, nothing is stored, and the
// Result of the others says only what would have been.
type Verdict struct {
	Result api.BindingResult
	// Invalid is set if the pod's metadata would be invalid after the merge. Paths are relative to the binding.
	Invalid field.ErrorList
	// Causes come with the result Refused. A missing pod is the cause PodNotFound.
	Causes []Cause
	// Pod is the bound berth pod or record. It belongs to the world, and after the commit it has its new
	// resourceVersion. It is nil on a refusal, and for a cluster pod that reached the host around berth.
	Pod *api.Pod
	// Static and Dynamic list the claims that the binding served.
	Static, Dynamic []api.ClaimBinding
	// InCluster is true if the request turned out to mean the cluster's pod.
	InCluster bool
	// Failure is the pod's status message if the refusal fails the pod, and otherwise empty.
	// The rules cannot fail a cluster pod: that is left to the caller.
	Failure string
	// Undecided is true on every verdict of a set if one of them is Doubtful. Nothing is then stored or told.
	Undecided bool
	// Doubtful means that the verdict binds nothing and rests on what is Cached. Read that afresh, and ask again.
	Doubtful bool
}

func refusal(causes ...Cause) Verdict { return Verdict{Result: api.ResultRefused, Causes: causes} }
