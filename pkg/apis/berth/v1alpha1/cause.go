package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Causes about the pod itself. No other host would do better, and they never fail the pod, except
// HostMismatch under the failure policy Always.
const (
	// CausePodNotFound means that an entry of a set names a pod that does not exist.
	CausePodNotFound metav1.CauseType = "PodNotFound"
	// CauseAmbiguousPod means that a berth pod and a cluster pod share the name, and no uid picks one.
	CauseAmbiguousPod metav1.CauseType = "AmbiguousPod"
	// CausePreconditionFailed means that the object's uid or resourceVersion is not the one required.
	CausePreconditionFailed metav1.CauseType = "PreconditionFailed"
	// CausePodFinished means that the pod is Succeeded or Failed.
	CausePodFinished metav1.CauseType = "PodFinished"
	// CausePodTerminating means that the pod is being deleted.
	CausePodTerminating metav1.CauseType = "PodTerminating"
	// CauseSchedulingGated means that the cluster pod still has scheduling gates.
	CauseSchedulingGated metav1.CauseType = "SchedulingGated"
	// CauseMetadataMismatch means that the pod is on this host already, without these annotations and labels.
	CauseMetadataMismatch metav1.CauseType = "MetadataMismatch"
	// CauseHostMismatch means that the pod is bound to another host.
	CauseHostMismatch metav1.CauseType = "HostMismatch"
	// CauseReleasePending means that an earlier binding of the cluster pod is still being withdrawn, or that too
	// many of its guarded writes may still land. Try again shortly.
	CauseReleasePending metav1.CauseType = "ReleasePending"
)

// Unfit causes: this host does not match this pod.
const (
	// CauseUntoleratedTaint means that the host has a taint that the pod does not tolerate.
	CauseUntoleratedTaint metav1.CauseType = "UntoleratedTaint"
	// CauseHostSelectorMismatch means that the pod's selector, required node affinity or OS excludes the host, or that the
	// host lacks one of its topology keys or a feature that it needs, or that one of its terms cannot be parsed.
	CauseHostSelectorMismatch metav1.CauseType = "HostSelectorMismatch"
	// CauseClaimHostMismatch means that the host does not reach the member, volume or devices of a bound claim.
	CauseClaimHostMismatch metav1.CauseType = "ClaimHostMismatch"
)

// Contention causes: the same request may pass later.
const (
	// CauseInsufficientResource means that the host has too little of a resource free.
	CauseInsufficientResource metav1.CauseType = "InsufficientResource"
	// CauseHostPortConflict means that another live pod holds the port.
	CauseHostPortConflict metav1.CauseType = "HostPortConflict"
	// CauseHostUnschedulable means that the host is unschedulable, or has an untolerated node.kubernetes.io/ taint.
	CauseHostUnschedulable metav1.CauseType = "HostUnschedulable"
	// CauseHostNotFound means that the host does not exist.
	CauseHostNotFound metav1.CauseType = "HostNotFound"
	// CauseClaimNotFound means that a claim of the pod does not exist.
	CauseClaimNotFound metav1.CauseType = "ClaimNotFound"
	// CauseUnboundImmediateClaim means that a claim that does not wait for a host is not bound yet.
	CauseUnboundImmediateClaim metav1.CauseType = "UnboundImmediateClaim"
	// CauseNoMemberAvailable means that no free member or volume satisfies a claim, and none can be provisioned.
	CauseNoMemberAvailable metav1.CauseType = "NoMemberAvailable"
	// CauseClaimInUse means that another live pod uses a claim that allows only one.
	CauseClaimInUse metav1.CauseType = "ClaimInUse"
	// CauseClaimUnusable means that a claim is lost, expired or being deleted, or that its pool is gone or closed.
	CauseClaimUnusable metav1.CauseType = "ClaimUnusable"
	// CausePodAntiAffinityConflict means that a required term of the pod, or of a pod in the host's domain, forbids it.
	CausePodAntiAffinityConflict metav1.CauseType = "PodAntiAffinityConflict"
	// CausePodAffinityUnsatisfied means that a required affinity term has no match in the host's domain.
	CausePodAffinityUnsatisfied metav1.CauseType = "PodAffinityUnsatisfied"
	// CauseTopologySpreadViolated means that the maxSkew of a DoNotSchedule constraint would be exceeded.
	CauseTopologySpreadViolated metav1.CauseType = "TopologySpreadViolated"
	// CauseVolumeLimitExceeded means that the node would have more volumes of a driver than its CSINode allows, or lacks
	// a driver that must be there before its pods.
	CauseVolumeLimitExceeded metav1.CauseType = "VolumeLimitExceeded"
	// CauseDiskConflict means that another pod on the node names the same disk inline, and they cannot share it.
	CauseDiskConflict metav1.CauseType = "DiskConflict"
	// CauseDeviceNotAllocated means that a ResourceClaim of the pod is missing, not allocated, not reserved for it or not
	// ready, or that the pod has none for an extended resource that the node provides only through devices.
	CauseDeviceNotAllocated metav1.CauseType = "DeviceNotAllocated"
	// CauseDeviceConflict means that another claim has an allocated device, or too much of its capacity or counters.
	CauseDeviceConflict metav1.CauseType = "DeviceConflict"
)

// Causes about a binding's victims and its preflight. They never fail the pod.
const (
	// CauseVictimNotPreemptible means that a victim's priority is not below that of every pod that would be bound,
	// or that one of those may not preempt.
	CauseVictimNotPreemptible metav1.CauseType = "VictimNotPreemptible"
	// CauseVictimTaken means that another commit has the pod for its victim.
	CauseVictimTaken metav1.CauseType = "VictimTaken"
	// CauseDeliveryRefused means that the cluster denied a dry run of the binding. The message has its words.
	CauseDeliveryRefused metav1.CauseType = "DeliveryRefused"
)
