package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxBindingSetSize is the most entries that a BindingSet may have.
const MaxBindingSetSize = 1024

// Binding assigns one pod to one host. One transaction sets the host, merges the binding's annotations
// and labels into the pod's, takes the capacity and binds the pod's claims: all of it or none. A refusal
// is a 409 Conflict that lists every cause. Sending the same binding again is safe. Bindings are not stored.
//
// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Binding struct {
	metav1.TypeMeta `json:",inline"`
	// The name is the pod's. The annotations and labels are merged into the pod's, and where both have a
	// key the binding's value wins; kubectl's last-applied annotation is left out. On pods/binding,
	// uid and resourceVersion are preconditions on the pod.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Target names the host. Its kind is empty, Host or Node.
	Target corev1.ObjectReference `json:"target" protobuf:"bytes,2,opt,name=target"`
	// Preconditions refuse the binding unless the pod has this uid, or this resourceVersion.
	// +optional
	Preconditions *metav1.Preconditions `json:"preconditions,omitempty" protobuf:"bytes,3,opt,name=preconditions"`
	// FailurePolicy says which refusals also fail the pod. The default is OnUnfit, and Never for a cluster pod.
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty" protobuf:"bytes,4,opt,name=failurePolicy,casttype=FailurePolicy"`
	// Victims has at most 1,024 pods of lower priority. The request is checked as if they were gone, and they are
	// evicted only if it is accepted. The caller must be allowed to delete each.
	// +optional
	// +listType=atomic
	Victims []Victim `json:"victims,omitempty" protobuf:"bytes,5,rep,name=victims"`
	// DeliveryTimeout gives up the binding of a cluster pod that has not reached the cluster this long after the request.
	// Its record is then released, with the reason DeliveryTimeout.
	// Absent, berth tries for as long as it takes, or with victims in the cluster for their longest grace period and 2
	// minutes.
	// +optional
	DeliveryTimeout *metav1.Duration `json:"deliveryTimeout,omitempty" protobuf:"bytes,6,opt,name=deliveryTimeout"`
	// Status is the outcome, in the reply. It is ignored on input.
	// +optional
	Status *BindingStatus `json:"status,omitempty" protobuf:"bytes,7,opt,name=status"`
}

// Victim names a pod, berth's own or the cluster's, that must go for a binding to be made.
type Victim struct {
	// Namespace is the pod's. The default is the binding's.
	// +optional
	Namespace string `json:"namespace,omitempty" protobuf:"bytes,1,opt,name=namespace"`
	// Name is the pod's.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// UID is the pod's. Without it, whichever pod has the name is meant. A victim that is gone is ignored.
	// +optional
	UID types.UID `json:"uid,omitempty" protobuf:"bytes,3,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
}

// FailurePolicy says which refusals also fail the pod.
// +enum
type FailurePolicy string

const (
	// FailOnUnfit fails the pod if the host does not match it. The loser of a race kills nothing.
	FailOnUnfit FailurePolicy = "OnUnfit"
	// FailAlways also fails the pod for contention, or if it is on another host. It is for a lone scheduler.
	FailAlways FailurePolicy = "Always"
	// FailNever leaves the pod as it was.
	FailNever FailurePolicy = "Never"
)

// BindingStatus is the outcome of a binding.
type BindingStatus struct {
	// Result says what became of the binding.
	// +optional
	Result BindingResult `json:"result,omitempty" protobuf:"bytes,1,opt,name=result,casttype=BindingResult"`
	// PodResourceVersion is the version of the berth pod that shows the binding. A dry run gives the present one.
	// +optional
	PodResourceVersion string `json:"podResourceVersion,omitempty" protobuf:"bytes,2,opt,name=podResourceVersion"`
	// StaticBindings lists the claims that this binding gave an existing member or volume. It is never null.
	// +optional
	// +listType=atomic
	StaticBindings []ClaimBinding `json:"staticBindings" protobuf:"bytes,3,rep,name=staticBindings"`
	// DynamicProvisions lists the claims that this binding ordered a new member or volume for. It is never null.
	// +optional
	// +listType=atomic
	DynamicProvisions []ClaimBinding `json:"dynamicProvisions" protobuf:"bytes,4,rep,name=dynamicProvisions"`
	// Causes lists every reason why an entry of an Independent set was refused.
	// +optional
	// +listType=atomic
	Causes []metav1.StatusCause `json:"causes,omitempty" protobuf:"bytes,5,rep,name=causes"`
	// PodFailed is true if the refusal of an entry of an Independent set also failed its pod.
	// +optional
	PodFailed bool `json:"podFailed,omitempty" protobuf:"varint,6,opt,name=podFailed"`
}

// BindingResult says what became of a binding.
// +enum
type BindingResult string

const (
	// ResultBound means that this request bound the pod.
	ResultBound BindingResult = "Bound"
	// ResultAlreadyBound means that the pod was on this host with this metadata already, and nothing was stored.
	ResultAlreadyBound BindingResult = "AlreadyBound"
	// ResultRefused means that an entry of an Independent set was refused.
	ResultRefused BindingResult = "Refused"
)

// ClaimBinding pairs a claim with what it was given.
type ClaimBinding struct {
	// Claim names a Claim or, for a cluster pod, a PersistentVolumeClaim.
	Claim string `json:"claim" protobuf:"bytes,1,opt,name=claim"`
	// Member names a Member or a PersistentVolume. It is empty for a volume that is yet to be provisioned.
	// +optional
	Member string `json:"member,omitempty" protobuf:"bytes,2,opt,name=member"`
}

// BindingSet assigns many pods of one namespace in one call. The entries are checked together, so two
// that each fit alone but not together do not both pass. Sets are not stored.
//
// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type BindingSet struct {
	metav1.TypeMeta `json:",inline"`
	// The name goes into status.bindingSet of each pod that an Atomic set binds.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Mode says whether the entries stand or fall together. The default is Atomic.
	// +optional
	Mode BindingSetMode `json:"mode,omitempty" protobuf:"bytes,2,opt,name=mode,casttype=BindingSetMode"`
	// Victims has at most 1,024 pods of lower priority. The request is checked as if they were gone, and they are
	// evicted only if it is accepted. The set must be Atomic. The caller must be allowed to delete each.
	// +optional
	// +listType=atomic
	Victims []Victim `json:"victims,omitempty" protobuf:"bytes,3,rep,name=victims"`
	// Preflight has the cluster judge a dry run of each binding first, so that a denial by its admission refuses the
	// set, with the cause DeliveryRefused. It costs a call for each pod. The set must be Atomic.
	// +optional
	Preflight bool `json:"preflight,omitempty" protobuf:"varint,4,opt,name=preflight"`
	// WhenBroken says what becomes of the delivered pods if another of an Atomic set cannot be. The default is Keep.
	// +optional
	WhenBroken WhenBroken `json:"whenBroken,omitempty" protobuf:"bytes,5,opt,name=whenBroken,casttype=WhenBroken"`
	// DeliveryTimeout gives up each binding of a cluster pod that has not reached the cluster this long after the request.
	// Its record is then released, with the reason DeliveryTimeout.
	// Absent, berth tries for as long as it takes, or with victims in the cluster for their longest grace period and 2
	// minutes.
	// +optional
	DeliveryTimeout *metav1.Duration `json:"deliveryTimeout,omitempty" protobuf:"bytes,6,opt,name=deliveryTimeout"`
	// Bindings has 1 to 1,024 entries, each for another pod.
	// +listType=atomic
	Bindings []BindingSetEntry `json:"bindings" protobuf:"bytes,7,rep,name=bindings"`
}

// WhenBroken says what becomes of the delivered pods of a gang if another cannot be delivered.
// +enum
type WhenBroken string

const (
	// WhenBrokenKeep leaves them on their nodes.
	WhenBrokenKeep WhenBroken = "Keep"
	// WhenBrokenDelete deletes them, so that their owner starts afresh. The caller must be allowed to delete each pod.
	WhenBrokenDelete WhenBroken = "Delete"
)

// BindingSetMode says whether the entries of a set stand or fall together.
// +enum
type BindingSetMode string

const (
	// ModeAtomic binds every entry in one transaction, or none.
	// A refusal lists the causes of every entry and fails no pod.
	ModeAtomic BindingSetMode = "Atomic"
	// ModeIndependent treats each entry as if it were sent alone, in order.
	ModeIndependent BindingSetMode = "Independent"
)

// BindingSetEntry is a Binding without apiVersion and kind.
type BindingSetEntry struct {
	// The name is the pod's. The annotations and labels are merged into the pod's, and the entry's value wins.
	metav1.ObjectMeta `json:"metadata" protobuf:"bytes,1,opt,name=metadata"`

	// Target names the host. Its kind is empty, Host or Node.
	Target corev1.ObjectReference `json:"target" protobuf:"bytes,2,opt,name=target"`
	// Preconditions refuse the entry unless the pod has this uid, or this resourceVersion.
	// +optional
	Preconditions *metav1.Preconditions `json:"preconditions,omitempty" protobuf:"bytes,3,opt,name=preconditions"`
	// FailurePolicy says which refusals also fail the pod, in an Independent set.
	// The default is OnUnfit, and Never for a cluster pod.
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty" protobuf:"bytes,4,opt,name=failurePolicy,casttype=FailurePolicy"`
	// Status is the outcome, in the reply. It is ignored on input.
	// +optional
	Status *BindingStatus `json:"status,omitempty" protobuf:"bytes,5,opt,name=status"`
}
