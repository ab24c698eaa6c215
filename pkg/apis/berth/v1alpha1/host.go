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
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Spec says what the host offers, and to whom.
	// +optional
	Spec HostSpec `json:"spec,omitempty" protobuf:"bytes,2,opt,name=spec"`
	// Status is written by the server.
	// +optional
	Status HostStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// HostSpec says what a host offers, and to whom.
type HostSpec struct {
	// Allocatable is the most that the live pods on this host may request in total. A resource that
	// is not listed has capacity zero, except "pods", the number of pods, which is unlimited when absent.
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty" protobuf:"bytes,1,rep,name=allocatable,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
	// Taints keep off the pods that do not tolerate them. Each pair of key and effect appears once.
	// +optional
	// +listType=atomic
	Taints []Taint `json:"taints,omitempty" protobuf:"bytes,2,rep,name=taints"`
	// Unschedulable refuses new bindings, unless the pod tolerates the NoSchedule taint
	// node.kubernetes.io/unschedulable. Pods created with spec.host are still admitted.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty" protobuf:"varint,3,opt,name=unschedulable"`
}

// HostStatus is what the server reports about a host.
type HostStatus struct {
	// Allocated is what the live pods on this host request in total. It is for people: it may
	// trail by two seconds, and no decision reads it.
	// +optional
	Allocated corev1.ResourceList `json:"allocated,omitempty" protobuf:"bytes,1,rep,name=allocated,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
	// NodeUID is set when the host stands for the cluster's Node of the same name. Such a host is read-only.
	// +optional
	NodeUID types.UID `json:"nodeUID,omitempty" protobuf:"bytes,2,opt,name=nodeUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Features names the optional features that the Node's kubelet has. A pod that needs one goes only where it is.
	// +optional
	// +listType=atomic
	Features []string `json:"features,omitempty" protobuf:"bytes,3,rep,name=features"`
}

// Taint marks a host so that only pods that tolerate the mark go there.
type Taint struct {
	// Key names the taint, in the form of a label key.
	Key string `json:"key" protobuf:"bytes,1,opt,name=key"`
	// Value is compared by tolerations whose operator is Equal.
	// +optional
	Value string `json:"value,omitempty" protobuf:"bytes,2,opt,name=value"`
	// Effect is what happens to a pod that does not tolerate the taint.
	Effect TaintEffect `json:"effect" protobuf:"bytes,3,opt,name=effect,casttype=TaintEffect"`
	// TimeAdded starts the clock for tolerationSeconds. The server fills it in for NoExecute taints.
	// +optional
	TimeAdded *metav1.Time `json:"timeAdded,omitempty" protobuf:"bytes,4,opt,name=timeAdded"`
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
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the hosts.
	Items []Host `json:"items" protobuf:"bytes,2,rep,name=items"`
}
