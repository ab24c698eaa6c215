package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Explanation says why a pod or a claim waits, by the rules that would decide it. Get it from the subresource why.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Explanation struct {
	metav1.TypeMeta `json:",inline"`
	// The name and the namespace are those of the pod or the claim.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Summary is the answer in one line.
	Summary string `json:"summary"`
	// Hosts lists the hosts that would take the pod, for a caller who may list hosts.
	// +optional
	// +listType=atomic
	Hosts []string `json:"hosts,omitempty"`
	// HostsAsked is how many hosts were held against the pod. It is absent unless the pod waits for a host.
	// +optional
	HostsAsked *int32 `json:"hostsAsked,omitempty"`
	// HostsWilling is how many of those would take it.
	// +optional
	HostsWilling int32 `json:"hostsWilling,omitempty"`
	// Answers has that of each host, if all was asked for, and the caller may list hosts.
	// +optional
	// +listType=atomic
	Answers []HostAnswer `json:"answers,omitempty"`
	// Causes lists what stands in the way.
	// +optional
	// +listType=atomic
	Causes []ExplainedCause `json:"causes,omitempty"`
	// Position is a waiting claim's place among those that want the same members, from 1. A set counts once.
	// +optional
	Position int32 `json:"position,omitempty"`
	// Holders names up to 20 claims that hold members which a waiting claim wants, each as NAMESPACE/NAME. It is only for
	// a caller who may list the claims of all namespaces.
	// +optional
	// +listType=atomic
	Holders []string `json:"holders,omitempty"`
	// Ahead does the same for the first 20 that wait before it.
	// +optional
	// +listType=atomic
	Ahead []string `json:"ahead,omitempty"`
}

// ExplainedCause is one thing that stands in the way of a pod or a claim.
type ExplainedCause struct {
	// Reason names the cause.
	Reason string `json:"reason"`
	// Count is how many hosts it holds for. For a claim it counts members, or is 1 if the cause is not about members.
	Count int32 `json:"count"`
	// MayPass is false if waiting cannot help: even an empty host would refuse, or the pool has to change.
	MayPass bool `json:"mayPass"`
	// Examples has a few of the cause's messages. Those about hosts are only for a caller who may list hosts.
	// +optional
	// +listType=atomic
	Examples []string `json:"examples,omitempty"`
}

// HostAnswer is what a binding of a pod to one host would get.
type HostAnswer struct {
	// Host names the host.
	Host string `json:"host"`
	// Result is Bound, AlreadyBound or Refused.
	Result BindingResult `json:"result"`
	// Causes come with Refused.
	// +optional
	// +listType=atomic
	Causes []metav1.StatusCause `json:"causes,omitempty"`
}

// ExplanationOptions are the query parameters of pods/why.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ExplanationOptions struct {
	metav1.TypeMeta `json:",inline"`
	// HostSelector is a label selector for the hosts to ask. It takes the right to list hosts.
	// +optional
	HostSelector string `json:"hostSelector,omitempty"`
	// UID picks one of two pods of one name.
	// +optional
	UID string `json:"uid,omitempty"`
	// All asks for every example, and for the answer of each host.
	// +optional
	All bool `json:"all,omitempty"`
}
