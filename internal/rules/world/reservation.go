package world

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// Reservation keeps room for a write that someone is about to make to the cluster. Package reservation has its life.
type Reservation struct {
	metav1.TypeMeta `json:",inline"`
	// Each renewal has a new UID.
	metav1.ObjectMeta `json:"metadata"`
	Write             Write `json:"write"`
	// Subject and SubjectUID name the pod or the ResourceClaim that is written.
	Subject    string    `json:"subject"`
	SubjectUID types.UID `json:"subjectUID"`
	// Version is the subject's resourceVersion before the write. It is empty for a pod that is being created.
	Version string `json:"version,omitempty"`

	// Host is that of a Placement.
	Host string `json:"host,omitempty"`
	// Takes is what a Placement's pod will hold, or the requests that a Resize will give it. It is nil for a
	// Placement that was only audited, and beyond its writer's window.
	Takes *Holding `json:"takes,omitempty"`
	// Devices has those of every DeviceAllocation to that version, since any one of them may land.
	Devices []resourcev1.DeviceRequestAllocationResult `json:"devices,omitempty"`

	// Time is that of the latest renewal, by the cluster's clock. No reservation ends by it.
	Time metav1.MicroTime `json:"time,omitzero"`
	// Writer names whoever answers for a write that never lands, as NAMESPACE/OWNER/USER. Probe is true if it was beyond
	// that one's window.
	Writer string `json:"writer,omitempty"`
	Probe  bool   `json:"probe,omitempty"`
	// Scheduler names whoever chose the host.
	Scheduler string `json:"scheduler,omitempty"`

	// Settled marks a replica's own copy of a reservation that is deleted, and whose write it has yet to see.
	Settled bool `json:"-"`
}

// Write is a kind of write that takes room.
type Write string

// The kinds.
const (
	// Placement binds a pod, or creates it on a node.
	Placement Write = "Placement"
	// Resize raises a pod's requests.
	Resize Write = "Resize"
	// DeviceAllocation gives devices to a ResourceClaim.
	DeviceAllocation Write = "DeviceAllocation"
)

// DeepCopyObject implements runtime.Object. What the reservation takes is never changed, and so is shared.
func (r *Reservation) DeepCopyObject() runtime.Object {
	duplicate := *r
	r.DeepCopyInto(&duplicate.ObjectMeta)
	return &duplicate
}

// Later reports whether one resourceVersion of a cluster's resource is known to come after another.
func Later(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
