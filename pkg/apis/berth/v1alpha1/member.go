package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Member is one thing in a pool. At most one claim holds it, and the member is the source of truth
// for which. Deleting a claimed member waits for its release.
//
// +genclient
// +genclient:nonNamespaced
// +genclient:method=GetSecrets,verb=get,subresource=secrets,result=MemberSecrets
// +genclient:method=SetSecrets,verb=create,subresource=secrets,input=MemberSecrets,result=MemberSecrets
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Member struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. Claims' selectors match the labels. Annotations under claim.berth.dev/
	// come from the claim that holds the member.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Spec says what the member is and where it can be reached.
	Spec MemberSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status has the state that its owner reports, and the assignment that the server writes.
	// +optional
	Status MemberStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// MemberSpec says what a member is and where it can be reached.
type MemberSpec struct {
	// Pool names the member's pool. It cannot change.
	Pool string `json:"pool" protobuf:"bytes,1,opt,name=pool"`
	// Capacity must cover a claim's requests. A resource that is not listed has capacity zero.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty" protobuf:"bytes,2,rep,name=capacity,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
	// HostSelector selects the hosts that reach the member. Absent, all do.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty" protobuf:"bytes,3,opt,name=hostSelector"`
	// Host, if set, is the only host that reaches the member.
	// +optional
	Host string `json:"host,omitempty" protobuf:"bytes,4,opt,name=host"`
	// Details are shown to the holder in its claim's status. Credentials belong in the subresource secrets.
	// +optional
	Details map[string]string `json:"details,omitempty" protobuf:"bytes,5,rep,name=details"`
	// Unschedulable keeps the member from every claim, except one that names it and whose creator may update it. Its
	// holder keeps it, and it is no spare.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty" protobuf:"varint,6,opt,name=unschedulable"`
	// InitialState is status.state at creation. The default is Running.
	// +optional
	InitialState MemberState `json:"initialState,omitempty" protobuf:"bytes,7,opt,name=initialState,casttype=MemberState"`
}

// MemberStatus has the state that a member's owner reports, and the assignment that the server writes.
type MemberStatus struct {
	// State is reported by the member's owner. Claims get Running members first, then Resuming, then Hibernating, and no
	// others.
	// +optional
	State MemberState `json:"state,omitempty" protobuf:"bytes,1,opt,name=state,casttype=MemberState"`
	// Reason says in one word why the member is in its state. A change of state that leaves it as it was clears it.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,2,opt,name=reason"`
	// Message says the same for people, and is cleared in the same way.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Report is what the present holder has said is wrong. It becomes the message when the claim ends, and the member
	// turns Broken. Written by the server.
	// +optional
	Report string `json:"report,omitempty" protobuf:"bytes,4,opt,name=report"`
	// StateTime is when the state last changed. Written by the server.
	// +optional
	StateTime *metav1.MicroTime `json:"stateTime,omitempty" protobuf:"bytes,5,opt,name=stateTime"`
	// ClaimRef is the claim that holds the member. Written by the server alone.
	// +optional
	ClaimRef *ClaimReference `json:"claimRef,omitempty" protobuf:"bytes,6,opt,name=claimRef"`
	// FencingToken grows with each assignment, also across re-creation of the member, and when an unclaimed
	// member times out. Written by the server alone.
	// +optional
	FencingToken int64 `json:"fencingToken,omitempty" protobuf:"varint,7,opt,name=fencingToken"`
	// CleanedToken is set to the fencingToken by whoever cleaned the member after its release, and by the
	// server under the policy Reuse. Until then the member cannot be Running, Resuming or Hibernating.
	// +optional
	CleanedToken int64 `json:"cleanedToken,omitempty" protobuf:"varint,8,opt,name=cleanedToken"`
	// Sequence orders members by age: the older has the lower number. Written by the server.
	// +optional
	Sequence int64 `json:"sequence,omitempty" protobuf:"varint,9,opt,name=sequence"`
	// ServerMade is true if the server created the member from its pool's template. Only such members are trimmed.
	// +optional
	ServerMade bool `json:"serverMade,omitempty" protobuf:"varint,10,opt,name=serverMade"`
	// TemplateHash identifies the template that the server made the member from. Written by the server.
	// +optional
	TemplateHash string `json:"templateHash,omitempty" protobuf:"bytes,11,opt,name=templateHash"`
	// History has the last five holders, oldest first, the present one included. Written by the server.
	// +optional
	// +listType=atomic
	History []MemberHolder `json:"history,omitempty" protobuf:"bytes,12,rep,name=history"`
	// Uninstalled is true if the member broke before its install had ended. Written by the server.
	// +optional
	Uninstalled bool `json:"uninstalled,omitempty" protobuf:"varint,13,opt,name=uninstalled"`
}

// TimeoutTerminating is the key of a pool's timeouts for members that are deleted and unclaimed. It is no state.
const TimeoutTerminating MemberState = "Terminating"

// ReasonTimedOut is the reason of a member that is Broken because it overstayed one of its pool's timeouts.
const ReasonTimedOut = "TimedOut"

// ReasonReported is the reason of a member that is Broken because its last holder said so.
const ReasonReported = "Reported"

// CordonReasonAnnotation says why a member is unschedulable.
const CordonReasonAnnotation = "berth.dev/cordon-reason"

// TendLeaseAnnotation is on a member while "kubectl berth tend" works on it.
const TendLeaseAnnotation = "tend.berth.dev/lease"

// ReasonNotInstalled is the reason of a Dirty or Cleaning member that was released while Installing. Its cleaner
// should report it as Installing, not Running.
const ReasonNotInstalled = "NotInstalled"

// MemberHolder is one assignment of a member.
type MemberHolder struct {
	// Claim is the claim, as NAMESPACE/NAME.
	Claim string `json:"claim" protobuf:"bytes,1,opt,name=claim"`
	// User created the claim.
	// +optional
	User string `json:"user,omitempty" protobuf:"bytes,2,opt,name=user"`
	// From is when the claim got the member.
	// +optional
	From *metav1.MicroTime `json:"from,omitempty" protobuf:"bytes,3,opt,name=from"`
	// Until is when the member was released. It is absent while the claim holds it.
	// +optional
	Until *metav1.MicroTime `json:"until,omitempty" protobuf:"bytes,4,opt,name=until"`
}

// ClaimReference identifies a claim.
type ClaimReference struct {
	// Namespace is the claim's namespace.
	Namespace string `json:"namespace" protobuf:"bytes,1,opt,name=namespace"`
	// Name is the claim's name.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// UID is the claim's UID.
	UID types.UID `json:"uid" protobuf:"bytes,3,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
}

// MemberState is the state of a member, as its owner reports it.
// +enum
type MemberState string

const (
	// MemberRunning means that the member is ready for use.
	MemberRunning MemberState = "Running"
	// MemberResuming means that the member is waking.
	MemberResuming MemberState = "Resuming"
	// MemberHibernating means that the member is asleep. Its owner wakes it once it is claimed.
	MemberHibernating MemberState = "Hibernating"
	// MemberInstalling means that the member is being built.
	MemberInstalling MemberState = "Installing"
	// MemberDirty means that the member was released and waits for a cleaner.
	MemberDirty MemberState = "Dirty"
	// MemberCleaning means that a cleaner has taken the member.
	MemberCleaning MemberState = "Cleaning"
	// MemberBroken means that the member is of no use.
	MemberBroken MemberState = "Broken"
)

// Choosable reports whether an unclaimed member in this state may be given to a claim.
func (s MemberState) Choosable() bool {
	return s == MemberRunning || s == MemberResuming || s == MemberHibernating
}

// MemberList is a list of members.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type MemberList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the members.
	Items []Member `json:"items" protobuf:"bytes,2,rep,name=items"`
}
