package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MemberAnnotationPrefix starts each annotation that a claim puts on its member.
const MemberAnnotationPrefix = "claim.berth.dev/"

// Claim asks for one member of a pool. Claim and member are written in one transaction, so if a member is
// free the reply to the create is already Bound. Waiting claims are served by priority, then oldest first.
// Deleting a claim releases its member, once no live pod uses the claim.
//
// +genclient
// +genclient:method=Renew,verb=create,subresource=renew,input=ClaimRenewal,result=ClaimRenewal
// +genclient:method=Report,verb=create,subresource=report,input=ClaimReport,result=ClaimReport
// +genclient:method=Why,verb=get,subresource=why,result=Explanation
// +genclient:method=GetSecrets,verb=get,subresource=secrets,result=MemberSecrets
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Claim struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Spec says what is wanted, and for how long. Only its lifetime can change.
	Spec ClaimSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is written by the server.
	// +optional
	Status ClaimStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// ClaimSpec says what a claim wants, and for how long.
type ClaimSpec struct {
	// Pool names the pool, which must exist and be open to the claim's namespace.
	Pool string `json:"pool" protobuf:"bytes,1,opt,name=pool"`
	// Requests is the least capacity that the member must have. The smallest member that fits is chosen.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty" protobuf:"bytes,2,rep,name=requests,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
	// Selectors are tried in order against members' labels, and the first with a free match decides.
	// Absent, any member will do.
	// +optional
	// +listType=atomic
	Selectors []metav1.LabelSelector `json:"selectors,omitempty" protobuf:"bytes,3,rep,name=selectors"`
	// Member, if set, names the only member that will do. If that is unschedulable, the claim gets it only if its
	// creator may update the member.
	// +optional
	Member string `json:"member,omitempty" protobuf:"bytes,4,opt,name=member"`
	// Priority orders the queue: the higher is served first, then the older. It takes nothing from a holder.
	// The default is 0. A claim above its pool's maxPriority is forbidden.
	// +optional
	Priority int32 `json:"priority,omitempty" protobuf:"varint,5,opt,name=priority"`
	// WhenEmpty says what happens if, at creation, no free member satisfies the claim and the pool cannot
	// provision one. The default is Wait. In a WaitForHost pool, a claim that is not refused has reserved nothing.
	// +optional
	WhenEmpty WhenEmpty `json:"whenEmpty,omitempty" protobuf:"bytes,6,opt,name=whenEmpty,casttype=WhenEmpty"`
	// SinglePod lets only one live pod at a time use the claim.
	// +optional
	SinglePod bool `json:"singlePod,omitempty" protobuf:"varint,7,opt,name=singlePod"`
	// LeaseDuration expires the claim, bound or waiting, this long after its creation or last renewal.
	// The default is the pool's defaultLeaseDuration.
	// +optional
	LeaseDuration *metav1.Duration `json:"leaseDuration,omitempty" protobuf:"bytes,8,opt,name=leaseDuration"`
	// Lifetime expires the claim this long after it is bound, renewed or not. The pool's maxLifetime caps it.
	// It may be changed, up to that cap, until the claim has ended.
	// +optional
	Lifetime *metav1.Duration `json:"lifetime,omitempty" protobuf:"bytes,9,opt,name=lifetime"`
	// TerminationGracePeriodSeconds is how long the holder needs to stop. If the claim is deleted without a grace period
	// of its own, it keeps its member for that long, or until it is deleted with a grace period of 0. If it has a lease
	// and is not renewed in that time, it keeps the member until the lease ends. It is at most 3600.
	// +optional
	TerminationGracePeriodSeconds int64 `json:"terminationGracePeriodSeconds,omitempty" protobuf:"varint,10,opt,name=terminationGracePeriodSeconds"`
	// MemberAnnotations are on the member while the claim holds it. Each key starts with claim.berth.dev/.
	// +optional
	MemberAnnotations map[string]string `json:"memberAnnotations,omitempty" protobuf:"bytes,11,rep,name=memberAnnotations"`
}

// WhenEmpty says what happens to a new claim if no member is free.
// +enum
type WhenEmpty string

const (
	// WhenEmptyWait stores the claim as Pending, in the pool's queue.
	WhenEmptyWait WhenEmpty = "Wait"
	// WhenEmptyRefuse answers 409 with the cause NoMemberAvailable, and stores nothing.
	WhenEmptyRefuse WhenEmpty = "Refuse"
)

// ClaimStatus is what the server reports about a claim.
type ClaimStatus struct {
	// Phase says whether the claim holds a member.
	// +optional
	Phase ClaimPhase `json:"phase,omitempty" protobuf:"bytes,1,opt,name=phase,casttype=ClaimPhase"`
	// Member names the member that a Bound claim holds, or that a Lost claim held.
	// +optional
	Member string `json:"member,omitempty" protobuf:"bytes,2,opt,name=member"`
	// Details are the member's spec.details, while the claim holds it.
	// +optional
	Details map[string]string `json:"details,omitempty" protobuf:"bytes,3,rep,name=details"`
	// FencingToken is the member's token for this assignment. Every later holder has a greater one.
	// +optional
	FencingToken int64 `json:"fencingToken,omitempty" protobuf:"varint,4,opt,name=fencingToken"`
	// ExpiresAt is when the lease or the lifetime ends, whichever is first.
	// A live pod that uses the claim delays the release.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty" protobuf:"bytes,5,opt,name=expiresAt"`
	// BoundTime is when the claim got its member.
	// +optional
	BoundTime *metav1.MicroTime `json:"boundTime,omitempty" protobuf:"bytes,6,opt,name=boundTime"`
	// GracefulEndTime is when the lifetime of a claim with a grace period ends. A lifetime that is cut short still leaves
	// the holder that period.
	// +optional
	GracefulEndTime *metav1.Time `json:"gracefulEndTime,omitempty" protobuf:"bytes,7,opt,name=gracefulEndTime"`
	// RenewTime is when the lease last started.
	// +optional
	RenewTime *metav1.MicroTime `json:"renewTime,omitempty" protobuf:"bytes,8,opt,name=renewTime"`
	// RequestedBy is the user who created the claim.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty" protobuf:"bytes,9,opt,name=requestedBy"`
	// IgnoresCordon is true if the claim names a member that its creator may update.
	// +optional
	IgnoresCordon bool `json:"ignoresCordon,omitempty" protobuf:"varint,10,opt,name=ignoresCordon"`
	// ClaimSet names the set that created the claim, if one did.
	// +optional
	ClaimSet string `json:"claimSet,omitempty" protobuf:"bytes,11,opt,name=claimSet"`
	// ClaimSetSize is how many claims that set created.
	// +optional
	ClaimSetSize int32 `json:"claimSetSize,omitempty" protobuf:"varint,12,opt,name=claimSetSize"`
	// Sequence orders claims of one priority: the older has the lower number. The claims of a set share one.
	// +optional
	Sequence int64 `json:"sequence,omitempty" protobuf:"varint,13,opt,name=sequence"`
	// Conditions holds Assigned, Ready, Initialized and Synced.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchMergeKey:"type" patchStrategy:"merge" protobuf:"bytes,14,rep,name=conditions"`
	// LastSyncTime is when the server last reconciled the claim and found something to change.
	// +optional
	LastSyncTime *metav1.Time `json:"lastSyncTime,omitempty" protobuf:"bytes,15,opt,name=lastSyncTime"`
}

// ClaimPhase says whether a claim holds a member.
// +enum
type ClaimPhase string

const (
	// ClaimPending means that the claim waits for a member.
	ClaimPending ClaimPhase = "Pending"
	// ClaimBound means that the claim holds a member.
	ClaimBound ClaimPhase = "Bound"
	// ClaimLost means that the claim's member is gone, or no longer names the claim.
	ClaimLost ClaimPhase = "Lost"
	// ClaimExpired means that the claim has ended, and any member it held is released.
	ClaimExpired ClaimPhase = "Expired"
)

// ClaimRenewal restarts a claim's lease. Post it to claims/NAME/renew; the answer is 409 once the claim has expired.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ClaimRenewal struct {
	metav1.TypeMeta `json:",inline"`
	// The name, if given, is the claim's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Preconditions refuse the renewal unless the claim has this uid, or this resourceVersion.
	// +optional
	Preconditions *metav1.Preconditions `json:"preconditions,omitempty" protobuf:"bytes,2,opt,name=preconditions"`
	// Status is the outcome, in the reply. It is ignored on input.
	// +optional
	Status ClaimRenewalStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// ClaimRenewalStatus is the outcome of a renewal.
type ClaimRenewalStatus struct {
	// ExpiresAt is the claim's new expiry. It is absent if the claim never expires.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty" protobuf:"bytes,1,opt,name=expiresAt"`
	// TimeLeft is how long the claim can keep its member however often it is renewed: until its lifetime is up, or the
	// grace period of its deletion. It is absent if there is no such end.
	// +optional
	TimeLeft *metav1.Duration `json:"timeLeft,omitempty" protobuf:"bytes,2,opt,name=timeLeft"`
}

// ClaimReport says that the member which a claim holds is bad. Post it to claims/NAME/report. The member turns Broken
// when the claim ends, however that ends. The answer is 409 if the claim holds no member.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ClaimReport struct {
	metav1.TypeMeta `json:",inline"`
	// The name, if given, is the claim's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Preconditions refuse the report unless the claim has this uid, or this resourceVersion.
	// +optional
	Preconditions *metav1.Preconditions `json:"preconditions,omitempty" protobuf:"bytes,2,opt,name=preconditions"`
	// Broken says what is wrong, in at most 1 KiB. It replaces what an earlier report of the claim said.
	Broken string `json:"broken" protobuf:"bytes,3,opt,name=broken"`
	// Member names the member, in the reply. It is ignored on input.
	// +optional
	Member string `json:"member,omitempty" protobuf:"bytes,4,opt,name=member"`
}

// ClaimList is a list of claims.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ClaimList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the claims.
	Items []Claim `json:"items" protobuf:"bytes,2,rep,name=items"`
}
