package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod is a unit of work, and the record of where it is placed. It is live, and holds capacity on
// its host, from its binding until it is Succeeded, Failed or gone. A terminating pod is live.
//
// +genclient
// +genclient:method=Bind,verb=create,subresource=binding,input=Binding,result=Binding
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type Pod struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata. A binding merges its annotations and labels into these.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Spec says what the pod needs. Once the pod is bound, the only change allowed is to add tolerations.
	// +optional
	Spec PodSpec `json:"spec,omitempty" protobuf:"bytes,2,opt,name=spec"`
	// Status says how far the pod has come.
	// +optional
	Status PodStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// PodSpec says what a pod needs from its host.
type PodSpec struct {
	// Requests is the capacity that the pod holds while it is live. Each pod also holds one of "pods".
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty" protobuf:"bytes,1,rep,name=requests,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
	// Priority lets a binding of this pod name pods of lower priority as its victims. It cannot change.
	// +optional
	Priority int32 `json:"priority,omitempty" protobuf:"varint,2,opt,name=priority"`
	// Tolerations let the pod onto tainted hosts.
	// +optional
	// +listType=atomic
	Tolerations []Toleration `json:"tolerations,omitempty" protobuf:"bytes,3,rep,name=tolerations"`
	// HostSelector limits the pod to hosts with matching labels. Absent, any host will do.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty" protobuf:"bytes,4,opt,name=hostSelector"`
	// HostPorts are ports of the host that the pod shares with no other live pod.
	// +optional
	// +listType=atomic
	HostPorts []HostPort `json:"hostPorts,omitempty" protobuf:"bytes,5,rep,name=hostPorts"`
	// Claims names claims in the pod's namespace. The host must reach their members, and those that
	// wait for a host are bound in the same transaction as the pod.
	// +optional
	// +listType=atomic
	Claims []string `json:"claims,omitempty" protobuf:"bytes,6,rep,name=claims"`
	// Host is where the pod runs. A binding sets it, and then it never changes. A pod created with a
	// host needs the right to create pods/binding and gets a binding's checks; if it is refused it is stored as Failed.
	// +optional
	Host string `json:"host,omitempty" protobuf:"bytes,7,opt,name=host"`
	// Record is set by berth on the record of a cluster pod. A pod that has it cannot be created, so that a record which a
	// backup tool puts back takes no room.
	// +optional
	Record bool `json:"record,omitempty" protobuf:"varint,8,opt,name=record"`
}

// Toleration lets a pod onto hosts with the taints that it matches.
type Toleration struct {
	// Key is the taint key to match. Empty, with the operator Exists, it matches every key.
	// +optional
	Key string `json:"key,omitempty" protobuf:"bytes,1,opt,name=key"`
	// Operator is Equal (the default), to match the taint's value, or Exists, to match any value.
	// +optional
	Operator corev1.TolerationOperator `json:"operator,omitempty" protobuf:"bytes,2,opt,name=operator,casttype=k8s.io/api/core/v1.TolerationOperator"`
	// Value is the taint value to match. It must be empty with the operator Exists.
	// +optional
	Value string `json:"value,omitempty" protobuf:"bytes,3,opt,name=value"`
	// Effect is the taint effect to match. Empty, it matches every effect.
	// +optional
	Effect TaintEffect `json:"effect,omitempty" protobuf:"bytes,4,opt,name=effect,casttype=TaintEffect"`
	// TolerationSeconds is how long the pod stays on a host with a matching NoExecute taint, from the
	// later of its binding and the taint's timeAdded. Absent, it stays for good.
	// +optional
	TolerationSeconds *int64 `json:"tolerationSeconds,omitempty" protobuf:"varint,5,opt,name=tolerationSeconds"`
}

// HostPort is a port of the host that one pod holds.
type HostPort struct {
	// Port is the port number, from 1 to 65535.
	Port int32 `json:"port" protobuf:"varint,1,opt,name=port"`
	// Protocol is TCP (the default), UDP or SCTP.
	// +optional
	Protocol corev1.Protocol `json:"protocol,omitempty" protobuf:"bytes,2,opt,name=protocol,casttype=k8s.io/api/core/v1.Protocol"`
	// HostIP limits the pod to one address of the host. Absent, 0.0.0.0 or ::, the pod holds the port on all of them.
	// In the record of a cluster pod, :: is one address like any other, as it is to kube-scheduler.
	// +optional
	HostIP string `json:"hostIP,omitempty" protobuf:"bytes,3,opt,name=hostIP"`
}

// PodStatus says how far a pod has come.
type PodStatus struct {
	// Phase is set to Pending and Bound by the server. Whoever runs the pod reports Running, Succeeded
	// or Failed. The last two are final.
	// +optional
	Phase PodPhase `json:"phase,omitempty" protobuf:"bytes,1,opt,name=phase,casttype=PodPhase"`
	// Reason says in one word why the pod is in this phase, such as HostAssignmentFailed.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,2,opt,name=reason"`
	// Message says the same for people.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,3,opt,name=message"`
	// Conditions holds Scheduled and, on the record of a cluster pod, Synced and GangBroken. The server
	// writes those three; other types are free for whoever runs the pod.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchMergeKey:"type" patchStrategy:"merge" protobuf:"bytes,4,rep,name=conditions"`
	// BindingSet names the Atomic set that bound the pod, if one did. Written by the server.
	// +optional
	BindingSet string `json:"bindingSet,omitempty" protobuf:"bytes,5,opt,name=bindingSet"`
	// ClusterPod is set when this pod is the record of a pod of the cluster. A record is read-only.
	// +optional
	ClusterPod *ClusterPodStatus `json:"clusterPod,omitempty" protobuf:"bytes,6,opt,name=clusterPod"`
	// LastSyncTime is when the server last tried to deliver a record to the cluster.
	// +optional
	LastSyncTime *metav1.Time `json:"lastSyncTime,omitempty" protobuf:"bytes,7,opt,name=lastSyncTime"`
}

// PodPhase is a stage in a pod's life.
// +enum
type PodPhase string

const (
	// PodPending means that the pod has no host yet.
	PodPending PodPhase = "Pending"
	// PodBound means that the pod has a host and holds capacity there.
	PodBound PodPhase = "Bound"
	// PodRunning means that the pod has started on its host.
	PodRunning PodPhase = "Running"
	// PodSucceeded means that the pod has ended well. It is final.
	PodSucceeded PodPhase = "Succeeded"
	// PodFailed means that the pod has ended badly, or was refused for good. It is final.
	PodFailed PodPhase = "Failed"
)

// Reasons in the status of a pod that the server failed. A pod refused at creation has its first cause instead.
const (
	// ReasonHostAssignmentFailed means that a binding was refused and its failurePolicy failed the pod.
	ReasonHostAssignmentFailed = "HostAssignmentFailed"
	// ReasonEvicted means that the host has a NoExecute taint that the pod does not tolerate, or no longer.
	ReasonEvicted = "Evicted"
	// ReasonPreempted means that a binding of a pod of higher priority named the pod as its victim.
	ReasonPreempted = "Preempted"
)

// PodList is a list of pods.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type PodList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// Items are the pods.
	Items []Pod `json:"items" protobuf:"bytes,2,rep,name=items"`
}
