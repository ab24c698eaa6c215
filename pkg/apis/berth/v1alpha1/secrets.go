package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MemberSecrets are a member's credentials. Its owner gets and posts them at members/NAME/secrets. The user who created
// a claim gets them at claims/NAME/secrets, while that claim holds the member. They are in no other reply.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type MemberSecrets struct {
	metav1.TypeMeta `json:",inline"`
	// The name and the uid are those of the member, or of the claim through which they were read. A post that has a uid
	// is refused for any other member.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Data has at most 64 KiB. A key is made of letters, digits and -_. and a value is text. A post sets these keys and
	// keeps the others. Its reply has no data.
	// +optional
	Data map[string]string `json:"data,omitempty" protobuf:"bytes,2,rep,name=data"`
	// Remove lists the keys that a post takes away.
	// +optional
	// +listType=atomic
	Remove []string `json:"remove,omitempty" protobuf:"bytes,3,rep,name=remove"`
}
