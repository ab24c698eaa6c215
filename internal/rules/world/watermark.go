package world

import (
	"maps"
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
	// Time is that of the latest deletion, by the cluster's clock.
	Time metav1.MicroTime `json:"time,omitzero"`
	// Placements counts those that have ended, by scheduler. Kept here, the count costs no write of its own.
	Placements map[string]int64 `json:"placements,omitempty"`
	// Void names the reservations that were deleted with this write of the watermark, and whose writes never landed.
	Void []string `json:"void,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (m *Watermark) DeepCopyObject() runtime.Object {
	duplicate := *m
	m.DeepCopyInto(&duplicate.ObjectMeta)
	duplicate.Void, duplicate.Placements = slices.Clone(m.Void), maps.Clone(m.Placements)
	return &duplicate
}
