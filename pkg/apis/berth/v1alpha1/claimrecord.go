package v1alpha1

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClaimRecord is what stays of a claim that has ended. The server writes it in the same transaction, and keeps it for
// 30 days if there is room. Records can only be listed: by pool, and within a pool in the order of their ends. The
// field selector takes spec.pool, spec.member and since, which is a time in RFC 3339 before which none has ended.
//
// +genclient
// +genclient:onlyVerbs=list
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ClaimRecord struct {
	metav1.TypeMeta `json:",inline"`
	// The name, namespace, uid and creation time are the claim's. So are the annotations, as far as they fit into 512
	// bytes, and they include its memberAnnotations.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Spec is what happened.
	Spec ClaimRecordSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}

// ClaimRecordSpec is what happened to a claim.
type ClaimRecordSpec struct {
	// Pool is the claim's pool.
	Pool string `json:"pool" protobuf:"bytes,1,opt,name=pool"`
	// User created the claim.
	// +optional
	User string `json:"user,omitempty" protobuf:"bytes,2,opt,name=user"`
	// Member is the one that the claim held. It is absent if the claim gave up waiting.
	// +optional
	Member string `json:"member,omitempty" protobuf:"bytes,3,opt,name=member"`
	// Labels are that member's, as far as they fit into 512 bytes. Without a member, they are those that the claim asked
	// for.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,4,rep,name=labels"`
	// BoundTime is when the claim got its member.
	// +optional
	BoundTime *metav1.MicroTime `json:"boundTime,omitempty" protobuf:"bytes,5,opt,name=boundTime"`
	// EndTime is when the claim ended.
	EndTime metav1.MicroTime `json:"endTime" protobuf:"bytes,6,opt,name=endTime"`
	// Ending says how.
	Ending ClaimEnding `json:"ending" protobuf:"bytes,7,opt,name=ending,casttype=ClaimEnding"`
	// Report is the start of what the holder said was wrong with the member, if anything.
	// +optional
	Report string `json:"report,omitempty" protobuf:"bytes,8,opt,name=report"`
}

// ClaimEnding is how a claim ended.
// +enum
type ClaimEnding string

const (
	// EndingReleased means that the claim was deleted while it held a member.
	EndingReleased ClaimEnding = "Released"
	// EndingGaveUp means that the claim ended, in whatever way, before it had a member.
	EndingGaveUp ClaimEnding = "GaveUp"
	// EndingLeaseExpired means that the holder did not renew in time.
	EndingLeaseExpired ClaimEnding = "LeaseExpired"
	// EndingOverran means that the holder's time was up, or was about to be and the holder stopped for that.
	EndingOverran ClaimEnding = "Overran"
	// EndingLost means that the claim's member was gone.
	EndingLost ClaimEnding = "Lost"
)

// ClaimRecordList is a list of claim records. It has at most 10,000, and then a continue token.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ClaimRecordList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the records.
	Items []ClaimRecord `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// WantedLabels are those that any member has which a claim would take first.
func (s *ClaimSpec) WantedLabels() map[string]string {
	if len(s.Selectors) == 0 {
		return nil
	}
	wanted := map[string]string{}
	maps.Copy(wanted, s.Selectors[0].MatchLabels)
	for _, e := range s.Selectors[0].MatchExpressions {
		if e.Operator == metav1.LabelSelectorOpIn && len(e.Values) == 1 {
			wanted[e.Key] = e.Values[0]
		}
	}
	return wanted
}
