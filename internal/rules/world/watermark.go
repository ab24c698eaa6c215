package world

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Watermark says how far a watch of the cluster must have come to show every write whose reservation is deleted.
// It is named after the watched resource.
type Watermark struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Version           string `json:"version,omitempty"`
	// Void names the reservations that were deleted with this write of the watermark, and whose writes never landed.
	Void []string `json:"void,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (m *Watermark) DeepCopyObject() runtime.Object {
	duplicate := *m
	m.DeepCopyInto(&duplicate.ObjectMeta)
	duplicate.Void = slices.Clone(m.Void)
	return &duplicate
}
