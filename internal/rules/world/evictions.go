package world

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Evictions has the victims of a record that are in other namespaces, and so may not be named in it. It is stored under
// the UID of the record's pod.
type Evictions struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	// Record is the record's own UID.
	Record  types.UID    `json:"record"`
	Victims []api.Victim `json:"victims"`
}

// DeepCopyObject implements runtime.Object.
func (e *Evictions) DeepCopyObject() runtime.Object {
	duplicate := *e
	e.DeepCopyInto(&duplicate.ObjectMeta)
	duplicate.Victims = slices.Clone(e.Victims)
	return &duplicate
}

// EvictionsKey names the evictions of a record.
func EvictionsKey(record *api.Pod) Key {
	return Key{ForeignVictims, record.Namespace, string(record.Status.ClusterPod.UID)}
}
