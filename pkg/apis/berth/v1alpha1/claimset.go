package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxClaimSetSize is the most entries that a ClaimSet may have.
const MaxClaimSetSize = 64

// ClaimSet creates several claims that get their members in one transaction, all or none, so two sets never deadlock.
// While it waits it has one place in the queue, at the lowest priority of its claims, and later claims do not take the
// free members that it needs. If one of its waiting claims ends, the others expire. Once bound, each is a claim like
// any other. The caller must also be allowed to create the claims. Sending the same set again is safe. Sets are not
// stored.
//
// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ClaimSet struct {
	metav1.TypeMeta `json:",inline"`
	// The name goes into status.claimSet of each claim.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// WhenEmpty says what happens unless every claim can have a member at once. The default is Wait.
	// Refuse answers 409 with the causes of each entry, and stores nothing.
	// +optional
	WhenEmpty WhenEmpty `json:"whenEmpty,omitempty" protobuf:"bytes,2,opt,name=whenEmpty,casttype=WhenEmpty"`
	// Claims has 1 to 64 entries. Their pools may differ, and none may have the binding mode WaitForHost.
	// +listType=atomic
	Claims []ClaimSetEntry `json:"claims" protobuf:"bytes,3,rep,name=claims"`
}

// ClaimSetEntry is a Claim without apiVersion and kind.
type ClaimSetEntry struct {
	// The claim's metadata. A set that uses generateName is not safe to send again.
	metav1.ObjectMeta `json:"metadata" protobuf:"bytes,1,opt,name=metadata"`

	// Spec says what is wanted, and for how long. Its whenEmpty gives way to the set's.
	Spec ClaimSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// Status is the claim's, in the reply. It is ignored on input.
	// +optional
	Status ClaimStatus `json:"status,omitzero" protobuf:"bytes,3,opt,name=status"`
}
