package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Explanation says why a pod or a claim waits, by the rules that would decide it. Get it from the subresource why.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Explanation struct {
	metav1.TypeMeta `json:",inline"`
	// The name and the namespace are those of the pod or the claim.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Summary is the answer in one line.
	Summary string `json:"summary" protobuf:"bytes,2,opt,name=summary"`
	// Hosts lists the hosts that would take the pod, for a caller who may list hosts.
	// +optional
	// +listType=atomic
	Hosts []string `json:"hosts,omitempty" protobuf:"bytes,3,rep,name=hosts"`
	// HostsAsked is how many hosts were held against the pod. It is absent unless the pod waits for a host.
	// +optional
	HostsAsked *int32 `json:"hostsAsked,omitempty" protobuf:"varint,4,opt,name=hostsAsked"`
	// HostsWilling is how many of those would take it.
	// +optional
	HostsWilling int32 `json:"hostsWilling,omitempty" protobuf:"varint,5,opt,name=hostsWilling"`
	// Answers has that of each host, if all was asked for, and the caller may list hosts.
	// +optional
	// +listType=atomic
	Answers []HostAnswer `json:"answers,omitempty" protobuf:"bytes,6,rep,name=answers"`
	// Causes lists what stands in the way.
	// +optional
	// +listType=atomic
	Causes []ExplainedCause `json:"causes,omitempty" protobuf:"bytes,7,rep,name=causes"`
	// Position is a waiting claim's place among those that want the same members, from 1. A set counts once.
	// +optional
	Position int32 `json:"position,omitempty" protobuf:"varint,8,opt,name=position"`
	// Holders names up to 20 claims that hold members which a waiting claim wants, each as NAMESPACE/NAME. It is only for
	// a caller who may list the claims of all namespaces.
	// +optional
	// +listType=atomic
	Holders []string `json:"holders,omitempty" protobuf:"bytes,9,rep,name=holders"`
	// Ahead does the same for the first 20 that wait before it.
	// +optional
	// +listType=atomic
	Ahead []string `json:"ahead,omitempty" protobuf:"bytes,10,rep,name=ahead"`
}

// ExplainedCause is one thing that stands in the way of a pod or a claim.
type ExplainedCause struct {
	// Reason names the cause.
	Reason string `json:"reason" protobuf:"bytes,1,opt,name=reason"`
	// Count is how many hosts it holds for. For a claim it counts members, or is 1 if the cause is not about members.
	Count int32 `json:"count" protobuf:"varint,2,opt,name=count"`
	// MayPass is false if waiting cannot help: even an empty host would refuse, or the pool has to change.
	MayPass bool `json:"mayPass" protobuf:"varint,3,opt,name=mayPass"`
	// Examples has a few of the cause's messages. Those about hosts are only for a caller who may list hosts.
	// +optional
	// +listType=atomic
	Examples []string `json:"examples,omitempty" protobuf:"bytes,4,rep,name=examples"`
}

// HostAnswer is what a binding of a pod to one host would get.
type HostAnswer struct {
	// Host names the host.
	Host string `json:"host" protobuf:"bytes,1,opt,name=host"`
	// Result is Bound, AlreadyBound or Refused.
	Result BindingResult `json:"result" protobuf:"bytes,2,opt,name=result,casttype=BindingResult"`
	// Causes come with Refused.
	// +optional
	// +listType=atomic
	Causes []metav1.StatusCause `json:"causes,omitempty" protobuf:"bytes,3,rep,name=causes"`
}

// ExplanationOptions are the query parameters of pods/why.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ExplanationOptions struct {
	metav1.TypeMeta `json:",inline"`
	// HostSelector is a label selector for the hosts to ask. It takes the right to list hosts.
	// +optional
	HostSelector string `json:"hostSelector,omitempty" protobuf:"bytes,1,opt,name=hostSelector"`
	// UID picks one of two pods of one name.
	// +optional
	UID string `json:"uid,omitempty" protobuf:"bytes,2,opt,name=uid"`
	// All asks for every example, and for the answer of each host.
	// +optional
	All bool `json:"all,omitempty" protobuf:"varint,3,opt,name=all"`
}
