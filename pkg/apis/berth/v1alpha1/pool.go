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
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says who may claim, and how members are made, assigned and taken back.
	Spec PoolSpec `json:"spec"`
	// Status is written by the server.
	// +optional
	Status PoolStatus `json:"status,omitempty"`
}

// PoolSpec says who may claim from a pool, and how its members are made, assigned and taken back.
type PoolSpec struct {
	// Namespaces lists the namespaces that may claim; "*" stands for all. Taking one off the list
	// leaves its bound claims alone.
	// +listType=atomic
	Namespaces []string `json:"namespaces"`
	// BindingMode says when a claim gets its member. The default is Immediate.
	// +optional
	BindingMode BindingMode `json:"bindingMode,omitempty"`
	// Provisioning lets a pod's binding create an Installing member from the template, pinned to the
	// pod's host, when no member fits. It needs the binding mode WaitForHost.
	// +optional
	Provisioning bool `json:"provisioning,omitempty"`
	// ReclaimPolicy says what becomes of a released member. The default is Clean.
	// +optional
	ReclaimPolicy ReclaimPolicy `json:"reclaimPolicy,omitempty"`
	// Size is how many spare members to keep, beyond those for waiting claims that the template would
	// satisfy. A spare is unclaimed, and neither Broken nor unschedulable. Absent, the server neither creates
	// nor trims spares.
	// +optional
	Size *int32 `json:"size,omitempty"`
	// MaxSize stops the server from creating members once the pool has this many, terminating ones included.
	// +optional
	MaxSize *int32 `json:"maxSize,omitempty"`
	// MaxLifetime caps the lifetime of every claim, counted from its binding.
	// +optional
	MaxLifetime *metav1.Duration `json:"maxLifetime,omitempty"`
	// MaxPriority is the highest priority that a new claim may have. The default is 0.
	// +optional
	MaxPriority int32 `json:"maxPriority,omitempty"`
	// MaxPerNamespace is how many members one namespace may hold at a time. Claims beyond that wait, and keep no
	// other namespace waiting. Absent, there is no limit.
	// +optional
	MaxPerNamespace *int32 `json:"maxPerNamespace,omitempty"`
	// MaxByNamespace gives some namespaces another limit than maxPerNamespace.
	// +optional
	MaxByNamespace map[string]int32 `json:"maxByNamespace,omitempty"`
	// DefaultLeaseDuration goes into each new claim that has no leaseDuration.
	// +optional
	DefaultLeaseDuration *metav1.Duration `json:"defaultLeaseDuration,omitempty"`
	// Choice is the last tie-break among the members that suit a claim. The default is Oldest.
	// +optional
	Choice MemberChoice `json:"choice,omitempty"`
	// Timeouts says how long a member may be Installing, Dirty, Cleaning or Resuming. One that overstays turns Broken,
	// with the reason TimedOut, and must pass through Installing, Dirty or Cleaning before it can be used again.
	// The key Terminating limits the teardown of a deleted member. Each time that it passes, the member turns Broken
	// with the same reason and gets a new fencing token, so that its worker stops and the teardown is tried again.
	// +optional
	Timeouts map[MemberState]metav1.Duration `json:"timeouts,omitempty"`
	// DeleteBrokenAfter deletes the unclaimed members that the server made, once they have been Broken so long.
	// It spares those that are unschedulable.
	// +optional
	DeleteBrokenAfter *metav1.Duration `json:"deleteBrokenAfter,omitempty"`
	// DeleteClaimsAfter deletes the claims that have been Expired or Lost so long.
	// +optional
	DeleteClaimsAfter *metav1.Duration `json:"deleteClaimsAfter,omitempty"`
	// Rollout says what becomes of the members that the server made from an earlier template. The default is Never.
	// +optional
	Rollout RolloutPolicy `json:"rollout,omitempty"`
	// Template describes the members that the server creates. They start as Installing.
	// +optional
	Template MemberTemplate `json:"template,omitzero"`
}

// MemberTemplate describes the members that the server creates.
type MemberTemplate struct {
	// Labels go on each new member.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations go on each new member.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// Capacity is each new member's. One provisioned for a claim also gets what the claim requests of resources not
	// listed here.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Finalizers go on every member of the pool, also on those that exist and those that were added by hand. So its owner
	// can tear the real thing down before the member goes.
	// +optional
	// +listType=atomic
	Finalizers []string `json:"finalizers,omitempty"`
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
	Ready int32 `json:"ready"`
	// Installing counts the unclaimed members that are Installing.
	// +optional
	Installing int32 `json:"installing"`
	// Claimed counts the members that a claim holds.
	// +optional
	Claimed int32 `json:"claimed"`
	// Waiting counts the claims that are Pending.
	// +optional
	Waiting int32 `json:"waiting"`
	// Broken counts the members that are Broken.
	// +optional
	Broken int32 `json:"broken,omitempty"`
	// Members counts all members, in any state.
	// +optional
	Members int32 `json:"members"`
	// Backoff is set once a member that the server made has broken before its first use.
	// +optional
	Backoff *CreationBackoff `json:"backoff,omitempty"`
	// Conditions holds Synced, which is False with the reason while the pool cannot be as its spec says.
	// It gains Stalled when claims first wait for members that the pool cannot make.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchMergeKey:"type" patchStrategy:"merge"`
	// LastSyncTime is when the server last reconciled the pool and found something to change.
	// +optional
	LastSyncTime *metav1.Time `json:"lastSyncTime,omitempty"`
}

// CreationBackoff slows the creation of members while new ones keep breaking.
type CreationBackoff struct {
	// Failures counts the rounds of new members in a row in which one broke. A new member that works resets it.
	Failures int32 `json:"failures"`
	// Until is when the server may create spares again.
	Until metav1.Time `json:"until"`
	// Sequence marks the members already accounted for: those with a lower status.sequence.
	Sequence int64 `json:"sequence"`
}

// PoolList is a list of pools.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`

	// Items are the pools.
	Items []Pool `json:"items"`
}
