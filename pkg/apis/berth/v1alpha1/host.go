package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Host is a place where pods run. Shrinking or deleting a host evicts nothing, and its pods
// still count if a host of that name comes back.
//
// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Host struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. Host selectors match the labels.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the host offers, and to whom.
	// +optional
	Spec HostSpec `json:"spec,omitempty"`
	// Status is written by the server.
	// +optional
	Status HostStatus `json:"status,omitempty"`
}

// HostSpec says what a host offers, and to whom.
type HostSpec struct {
	// Allocatable is the most that the live pods on this host may request in total. A resource that
	// is not listed has capacity zero, except "pods", the number of pods, which is unlimited when absent.
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// Taints keep off the pods that do not tolerate them. Each pair of key and effect appears once.
	// +optional
	// +listType=atomic
	Taints []Taint `json:"taints,omitempty"`
	// Unschedulable refuses new bindings, unless the pod tolerates the NoSchedule taint
	// node.kubernetes.io/unschedulable. Pods created with spec.host are still admitted.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty"`
}

// HostStatus is what the server reports about a host.
type HostStatus struct {
	// Allocated is what the live pods on this host request in total. It is for people: it may
	// trail by two seconds, and no decision reads it.
	// +optional
	Allocated corev1.ResourceList `json:"allocated,omitempty"`
	// NodeUID is set when the host stands for the cluster's Node of the same name. Such a host is read-only.
	// +optional
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// Features names the optional features that the Node's kubelet has. A pod that needs one goes only where it is.
	// +optional
	// +listType=atomic
	Features []string `json:"features,omitempty"`
}

// Taint marks a host so that only pods that tolerate the mark go there.
type Taint struct {
	// Key names the taint, in the form of a label key.
	Key string `json:"key"`
	// Value is compared by tolerations whose operator is Equal.
	// +optional
	Value string `json:"value,omitempty"`
	// Effect is what happens to a pod that does not tolerate the taint.
	Effect TaintEffect `json:"effect"`
	// TimeAdded starts the clock for tolerationSeconds. The server fills it in for NoExecute taints.
	// +optional
	TimeAdded *metav1.Time `json:"timeAdded,omitempty"`
}

// TaintEffect is what a taint does to a pod that does not tolerate it.
// +enum
type TaintEffect string

const (
	// TaintEffectPreferNoSchedule is advice to schedulers, and refuses nothing.
	TaintEffectPreferNoSchedule TaintEffect = "PreferNoSchedule"
	// TaintEffectNoSchedule refuses bindings.
	TaintEffectNoSchedule TaintEffect = "NoSchedule"
	// TaintEffectNoScheduleNoAdmit refuses bindings, and fails pods created with spec.host.
	TaintEffectNoScheduleNoAdmit TaintEffect = "NoScheduleNoAdmit"
	// TaintEffectNoExecute refuses bindings, fails pods created with spec.host, and fails live pods other than the
	// cluster's.
	TaintEffectNoExecute TaintEffect = "NoExecute"
)

// HostList is a list of hosts.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type HostList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`

	// Items are the hosts.
	Items []Host `json:"items"`
}
