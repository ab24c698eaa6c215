package world

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Allocation is the devices that berth has let one ResourceClaim have, or be about to have. It is stored under the
// claim's UID for as long as the claim has them, so that every replica counts them whatever its watches show.
// It is no part of the API.
type Allocation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	// Claim is the claim's name, and ClaimVersion the resourceVersion that it had, or that the write replaces.
	Claim        string `json:"claim"`
	ClaimVersion string `json:"claimVersion"`
	// Devices has those of every write to that version, since any one of them may land.
	Devices []resourcev1.DeviceRequestAllocationResult `json:"devices"`
}

// DeepCopyObject implements runtime.Object.
func (a *Allocation) DeepCopyObject() runtime.Object {
	duplicate := *a
	a.DeepCopyInto(&duplicate.ObjectMeta)
	duplicate.Devices = (&resourcev1.DeviceAllocationResult{Results: a.Devices}).DeepCopy().Results
	return &duplicate
}

// AllocationKey names the allocation of a claim.
func AllocationKey(namespace string, claim types.UID) Key {
	return Key{Allocations, namespace, string(claim)}
}
