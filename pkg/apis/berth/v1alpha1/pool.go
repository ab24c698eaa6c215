package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pool is a kind of thing that can be claimed: disks, clusters, sandboxes, devices. A deleted pool takes
// no new claims or members, and stays until its members are deleted.
//
// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Pool struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Spec says who may claim, and how members are made, assigned and taken back.
	Spec PoolSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is written by the server.
	// +optional
	Status PoolStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// PoolSpec says who may claim from a pool, and how its members are made, assigned and taken back.
type PoolSpec struct {
	// Namespaces lists the namespaces that may claim; "*" stands for all. Taking one off the list
	// leaves its bound claims alone.
	// +listType=atomic
	Namespaces []string `json:"namespaces" protobuf:"bytes,1,rep,name=namespaces"`
	// BindingMode says when a claim gets its member. The default is Immediate.
	// +optional
	BindingMode BindingMode `json:"bindingMode,omitempty" protobuf:"bytes,2,opt,name=bindingMode,casttype=BindingMode"`
	// Provisioning lets a pod's binding create an Installing member from the template, pinned to the
	// pod's host, when no member fits. It needs the binding mode WaitForHost.
	// +optional
	Provisioning bool `json:"provisioning,omitempty" protobuf:"varint,3,opt,name=provisioning"`
	// ReclaimPolicy says what becomes of a released member. The default is Clean.
	// +optional
	ReclaimPolicy ReclaimPolicy `json:"reclaimPolicy,omitempty" protobuf:"bytes,4,opt,name=reclaimPolicy,casttype=ReclaimPolicy"`
	// Size is how many spare members to keep, beyond those for waiting claims that the template would
	// satisfy. A spare is unclaimed, and neither Broken nor unschedulable. Absent, the server neither creates
	// nor trims spares.
	// +optional
	Size *int32 `json:"size,omitempty" protobuf:"varint,18,opt,name=size"`
	// MaxSize stops the server from creating members once the pool has this many, terminating ones included.
	// +optional
	MaxSize *int32 `json:"maxSize,omitempty" protobuf:"varint,6,opt,name=maxSize"`
	// MaxLifetime caps the lifetime of every claim, counted from its binding.
	// +optional
	MaxLifetime *metav1.Duration `json:"maxLifetime,omitempty" protobuf:"bytes,7,opt,name=maxLifetime"`
	// MaxPriority is the highest priority that a new claim may have. The default is 0.
	// +optional
	MaxPriority int32 `json:"maxPriority,omitempty" protobuf:"varint,8,opt,name=maxPriority"`
	// MaxPerNamespace is how many members one namespace may hold at a time. Claims beyond that wait, and keep no
	// other namespace waiting. Absent, there is no limit.
	// +optional
	MaxPerNamespace *int32 `json:"maxPerNamespace,omitempty" protobuf:"varint,9,opt,name=maxPerNamespace"`
	// MaxByNamespace gives some namespaces another limit than maxPerNamespace.
	// +optional
	MaxByNamespace map[string]int32 `json:"maxByNamespace,omitempty" protobuf:"bytes,10,rep,name=maxByNamespace"`
	// DefaultLeaseDuration goes into each new claim that has no leaseDuration.
	// +optional
	DefaultLeaseDuration *metav1.Duration `json:"defaultLeaseDuration,omitempty" protobuf:"bytes,11,opt,name=defaultLeaseDuration"`
	// Choice is the last tie-break among the members that suit a claim. The default is Oldest.
	// +optional
	Choice MemberChoice `json:"choice,omitempty" protobuf:"bytes,12,opt,name=choice,casttype=MemberChoice"`
	// Timeouts says how long a member may be Installing, Dirty, Cleaning or Resuming. One that overstays turns Broken,
	// with the reason TimedOut, and must pass through Installing, Dirty or Cleaning before it can be used again.
	// The key Terminating limits the teardown of a deleted member. Each time that it passes, the member turns Broken
	// with the same reason and gets a new fencing token, so that its worker stops and the teardown is tried again.
	// +optional
	Timeouts map[MemberState]metav1.Duration `json:"timeouts,omitempty" protobuf:"bytes,13,rep,name=timeouts,castkey=MemberState"`
	// DeleteBrokenAfter deletes the unclaimed members that the server made, once they have been Broken so long.
	// It spares those that are unschedulable.
	// +optional
	DeleteBrokenAfter *metav1.Duration `json:"deleteBrokenAfter,omitempty" protobuf:"bytes,14,opt,name=deleteBrokenAfter"`
	// DeleteClaimsAfter deletes the claims that have been Expired or Lost so long.
	// +optional
	DeleteClaimsAfter *metav1.Duration `json:"deleteClaimsAfter,omitempty" protobuf:"bytes,15,opt,name=deleteClaimsAfter"`
	// Rollout says what becomes of the members that the server made from an earlier template. The default is Never.
	// +optional
	Rollout RolloutPolicy `json:"rollout,omitempty" protobuf:"bytes,16,opt,name=rollout,casttype=RolloutPolicy"`
	// Template describes the members that the server creates. They start as Installing.
	// +optional
	Template MemberTemplate `json:"template,omitzero" protobuf:"bytes,17,opt,name=template"`
}

// MemberTemplate describes the members that the server creates.
type MemberTemplate struct {
	// Labels go on each new member.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,1,rep,name=labels"`
	// Annotations go on each new member.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,2,rep,name=annotations"`
	// Capacity is each new member's. One provisioned for a claim also gets what the claim requests of resources not
	// listed here.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty" protobuf:"bytes,3,rep,name=capacity,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
	// Finalizers go on every member of the pool, also on those that exist and those that were added by hand. So its owner
	// can tear the real thing down before the member goes.
	// +optional
	// +listType=atomic
	Finalizers []string `json:"finalizers,omitempty" protobuf:"bytes,4,rep,name=finalizers"`
}

// MemberChoice is the last tie-break among the members that suit a claim.
// +enum
type MemberChoice string

const (
	// ChooseOldest takes the member that was created first.
	ChooseOldest MemberChoice = "Oldest"
	// ChooseLeastRecentlyUsed takes a member that was never used, or else the one that was released first.
	ChooseLeastRecentlyUsed MemberChoice = "LeastRecentlyUsed"
)

// RolloutPolicy says what becomes of the members that the server made from an earlier template.
// +enum
type RolloutPolicy string

const (
	// RolloutNever keeps them, though they are the first to be trimmed.
	RolloutNever RolloutPolicy = "Never"
	// RolloutReplace replaces spares one at a time, new before old where maxSize allows, and claimed members on release.
	RolloutReplace RolloutPolicy = "Replace"
)

// BindingMode says when a claim gets its member.
// +enum
type BindingMode string

const (
	// BindImmediate assigns a member as soon as one suits.
	BindImmediate BindingMode = "Immediate"
	// BindWaitForHost assigns a member only with the binding of a pod that uses the claim, and one that its host reaches.
	BindWaitForHost BindingMode = "WaitForHost"
)

// ReclaimPolicy says what becomes of a released member.
// +enum
type ReclaimPolicy string

const (
	// ReclaimClean turns the member Dirty until its cleanedToken equals its fencingToken.
	ReclaimClean ReclaimPolicy = "Clean"
	// ReclaimReuse hands the member on as it is.
	ReclaimReuse ReclaimPolicy = "Reuse"
	// ReclaimDelete deletes the member.
	ReclaimDelete ReclaimPolicy = "Delete"
)

// PoolStatus is what the server reports about a pool.
type PoolStatus struct {
	// Ready counts the members that a claim could get now.
	// +optional
	Ready int32 `json:"ready" protobuf:"varint,1,opt,name=ready"`
	// Installing counts the unclaimed members that are Installing.
	// +optional
	Installing int32 `json:"installing" protobuf:"varint,2,opt,name=installing"`
	// Claimed counts the members that a claim holds.
	// +optional
	Claimed int32 `json:"claimed" protobuf:"varint,3,opt,name=claimed"`
	// Waiting counts the claims that are Pending.
	// +optional
	Waiting int32 `json:"waiting" protobuf:"varint,4,opt,name=waiting"`
	// Broken counts the members that are Broken.
	// +optional
	Broken int32 `json:"broken,omitempty" protobuf:"varint,5,opt,name=broken"`
	// Members counts all members, in any state.
	// +optional
	Members int32 `json:"members" protobuf:"varint,6,opt,name=members"`
	// Backoff is set once a member that the server made has broken before its first use.
	// +optional
	Backoff *CreationBackoff `json:"backoff,omitempty" protobuf:"bytes,7,opt,name=backoff"`
	// Conditions holds Synced, which is False with the reason while the pool cannot be as its spec says.
	// It gains Stalled when claims first wait for members that the pool cannot make.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchMergeKey:"type" patchStrategy:"merge" protobuf:"bytes,8,rep,name=conditions"`
	// LastSyncTime is when the server last reconciled the pool and found something to change.
	// +optional
	LastSyncTime *metav1.Time `json:"lastSyncTime,omitempty" protobuf:"bytes,9,opt,name=lastSyncTime"`
}

// CreationBackoff slows the creation of members while new ones keep breaking.
type CreationBackoff struct {
	// Failures counts the rounds of new members in a row in which one broke. A new member that works resets it.
	Failures int32 `json:"failures" protobuf:"varint,1,opt,name=failures"`
	// Until is when the server may create spares again.
	Until metav1.Time `json:"until" protobuf:"bytes,2,opt,name=until"`
	// Sequence marks the members already accounted for: those with a lower status.sequence.
	Sequence int64 `json:"sequence" protobuf:"varint,3,opt,name=sequence"`
}

// PoolList is a list of pools.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the pools.
	Items []Pool `json:"items" protobuf:"bytes,2,rep,name=items"`
}
