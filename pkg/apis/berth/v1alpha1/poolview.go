package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PoolView is what a namespace may know of a pool that is open to it. It is not stored, and can only be read.
//
// +genclient
// +genclient:onlyVerbs=get,list
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type PoolView struct {
	metav1.TypeMeta `json:",inline"`
	// The name and the labels are the pool's.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// MaxLifetime caps the lifetime of every claim.
	// +optional
	MaxLifetime *metav1.Duration `json:"maxLifetime,omitempty" protobuf:"bytes,2,opt,name=maxLifetime"`
	// Limit is how many members the namespace may hold at a time. Absent, there is no limit.
	// +optional
	Limit *int32 `json:"limit,omitempty" protobuf:"varint,3,opt,name=limit"`
	// Ready counts the members that a claim could get now.
	Ready int32 `json:"ready" protobuf:"varint,4,opt,name=ready"`
	// Waiting counts the claims of all namespaces that are Pending.
	Waiting int32 `json:"waiting" protobuf:"varint,5,opt,name=waiting"`
	// Members are in the order of their names.
	// +optional
	// +listType=atomic
	Members []MemberView `json:"members,omitempty" protobuf:"bytes,6,rep,name=members"`
}

// MemberView is what a tenant may know of a member.
type MemberView struct {
	// Name is the member's name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// Labels are what claims select by.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,2,rep,name=labels"`
	// State is the one that its owner reports.
	State MemberState `json:"state" protobuf:"bytes,3,opt,name=state,casttype=MemberState"`
	// Claimed is true if a claim holds it.
	// +optional
	Claimed bool `json:"claimed,omitempty" protobuf:"varint,4,opt,name=claimed"`
	// Unschedulable is true if it is cordoned or being deleted.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty" protobuf:"varint,5,opt,name=unschedulable"`
}

// PoolViewList is a list of pool views.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type PoolViewList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the views.
	Items []PoolView `json:"items" protobuf:"bytes,2,rep,name=items"`
}
