package world

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Allocation is how format 2 stored a ResourceClaim's devices, under the claim's UID. Package upgrade replaces it.
type Allocation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Claim             string                                     `json:"claim"`
	ClaimVersion      string                                     `json:"claimVersion"`
	Devices           []resourcev1.DeviceRequestAllocationResult `json:"devices"`
}

// DeepCopyObject implements runtime.Object.
func (a *Allocation) DeepCopyObject() runtime.Object {
	duplicate := *a
	a.DeepCopyInto(&duplicate.ObjectMeta)
	return &duplicate
}
