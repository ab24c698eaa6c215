package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ClusterPodStatus ties a record to the pod of the cluster that it stands for.
type ClusterPodStatus struct {
	// Name is the cluster pod's name. The record has the same name, unless an ordinary pod had taken it.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// UID is the cluster pod's UID.
	UID types.UID `json:"uid" protobuf:"bytes,2,opt,name=uid,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// ResourceVersion is the version of the cluster pod that the binding was decided on.
	ResourceVersion string `json:"resourceVersion" protobuf:"bytes,3,opt,name=resourceVersion"`
	// Delivery says how far the binding has come on its way to the cluster.
	Delivery DeliveryState `json:"delivery" protobuf:"bytes,4,opt,name=delivery,casttype=DeliveryState"`
	// NodeUID is that of the node which the binding was decided on. It is not delivered to another of the same name.
	// +optional
	NodeUID types.UID `json:"nodeUID,omitempty" protobuf:"bytes,5,opt,name=nodeUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Deadline is when the binding is given up, if it has not been delivered by then.
	// +optional
	Deadline *metav1.MicroTime `json:"deadline,omitempty" protobuf:"bytes,6,opt,name=deadline"`
	// Holds is read from data of storage format 2, and is empty once berth has started on that.
	// +optional
	// +listType=atomic
	Holds []Hold `json:"holds,omitempty" protobuf:"bytes,7,rep,name=holds"`
	// Gang is the same on all the records that one Atomic set made, and on no others.
	// +optional
	Gang types.UID `json:"gang,omitempty" protobuf:"bytes,8,opt,name=gang,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Barrier is set if a pod of the gang had volumes or victims to wait for. None is delivered while any is Preparing.
	// +optional
	Barrier BarrierState `json:"barrier,omitempty" protobuf:"bytes,9,opt,name=barrier,casttype=BarrierState"`
	// WhenBroken is that of the gang's set.
	// +optional
	WhenBroken WhenBroken `json:"whenBroken,omitempty" protobuf:"bytes,10,opt,name=whenBroken,casttype=WhenBroken"`
	// Victims has the pods of the record's namespace that it evicts, and waits for. Those of a set are shared out among
	// its records.
	// +optional
	// +listType=atomic
	Victims []Victim `json:"victims,omitempty" protobuf:"bytes,11,rep,name=victims"`
	// OtherVictims counts those of other namespaces.
	// +optional
	OtherVictims int32 `json:"otherVictims,omitempty" protobuf:"varint,12,opt,name=otherVictims"`
	// Labels are the pod's, with the binding's. With AntiAffinity they count until the pod is seen on its node.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,13,rep,name=labels"`
	// AntiAffinity has the pod's required terms.
	// +optional
	// +listType=atomic
	AntiAffinity []corev1.PodAffinityTerm `json:"antiAffinity,omitempty" protobuf:"bytes,14,rep,name=antiAffinity"`
	// Attachments has the pod's volumes that count against the limits of its node.
	// +optional
	// +listType=atomic
	Attachments []AttachedVolume `json:"attachments,omitempty" protobuf:"bytes,15,rep,name=attachments"`
	// Disks has those that the pod names inline, and that pods on one node cannot share freely.
	// +optional
	// +listType=atomic
	Disks []InlineDisk `json:"disks,omitempty" protobuf:"bytes,16,rep,name=disks"`
	// VolumeClaims names the PersistentVolumeClaims that the pod uses.
	// +optional
	// +listType=atomic
	VolumeClaims []string `json:"volumeClaims,omitempty" protobuf:"bytes,17,rep,name=volumeClaims"`
	// DeviceClaims names its ResourceClaims.
	// +optional
	// +listType=atomic
	DeviceClaims []string `json:"deviceClaims,omitempty" protobuf:"bytes,18,rep,name=deviceClaims"`
	// Reservations says what the binding gave each of the VolumeClaims that was unbound. They hold while the record is
	// live.
	// +optional
	// +listType=atomic
	Reservations []VolumeReservation `json:"reservations,omitempty" protobuf:"bytes,19,rep,name=reservations"`
	// VolumesRequested is true once every reservation has been written to the cluster.
	// +optional
	VolumesRequested bool `json:"volumesRequested,omitempty" protobuf:"varint,20,opt,name=volumesRequested"`
}

// BarrierState says whether a pod of a gang could be delivered, as far as it alone is concerned.
// +enum
type BarrierState string

const (
	// BarrierPreparing means that the pod waits for its volumes or its victims.
	BarrierPreparing BarrierState = "Preparing"
	// BarrierReady means that the pod waits only for the rest of its gang.
	BarrierReady BarrierState = "Ready"
)

// Hold is how storage format 2 kept room for a write that the guard had let through.
type Hold struct {
	// Host names the node.
	Host string `json:"host" protobuf:"bytes,1,opt,name=host"`
	// RenewTime is when the guard last let such a write through.
	RenewTime metav1.MicroTime `json:"renewTime" protobuf:"bytes,2,opt,name=renewTime"`
}

// AttachedVolume is a volume of a CSI driver.
type AttachedVolume struct {
	// Claim names the PersistentVolumeClaim. It is empty for a volume that the pod describes itself.
	// +optional
	Claim string `json:"claim,omitempty" protobuf:"bytes,1,opt,name=claim"`
	// Driver names the CSI driver.
	Driver string `json:"driver" protobuf:"bytes,2,opt,name=driver"`
	// Handle tells the volume from the driver's others. Until the claim is bound it is made from the claim's name.
	Handle string `json:"handle" protobuf:"bytes,3,opt,name=handle"`
}

// InlineDisk is a GCE, EBS, iSCSI or RBD disk that a pod's spec names without a claim.
type InlineDisk struct {
	// ID is the kind of disk and its name. An RBD image has one for each of its monitors.
	ID string `json:"id" protobuf:"bytes,1,opt,name=id"`
	// Shared is true if other pods on the node may have the disk too, provided that it is Shared for them all.
	// +optional
	Shared bool `json:"shared,omitempty" protobuf:"varint,2,opt,name=shared"`
}

// VolumeReservation sets a PersistentVolume aside for a claim, or orders one for it on the record's host.
type VolumeReservation struct {
	// Claim names the PersistentVolumeClaim.
	Claim string `json:"claim" protobuf:"bytes,1,opt,name=claim"`
	// ClaimUID is that claim's UID.
	ClaimUID types.UID `json:"claimUID" protobuf:"bytes,2,opt,name=claimUID,casttype=k8s.io/apimachinery/pkg/types.UID"`
	// Volume names the PersistentVolume. It is empty if one is to be provisioned.
	// +optional
	Volume string `json:"volume,omitempty" protobuf:"bytes,3,opt,name=volume"`
}

// Reasons in the status of a record whose binding was given up.
const (
	// ReasonHostMismatch means that the pod reached another node.
	ReasonHostMismatch = "HostMismatch"
	// ReasonDeliveryRefused means that the cluster will not take the binding. The message has its words.
	ReasonDeliveryRefused = "DeliveryRefused"
	// ReasonDeliveryTimeout means that the binding was not delivered within its deliveryTimeout.
	ReasonDeliveryTimeout = "DeliveryTimeout"
	// ReasonDeliveryCancelled means that the record was deleted before it was delivered.
	ReasonDeliveryCancelled = "DeliveryCancelled"
	// ReasonHostChanged means that, before the delivery, the node was deleted, or came to turn the pod away.
	ReasonHostChanged = "HostChanged"
	// ReasonPodEnded means that the pod finished, or began to be deleted, before it had a node.
	ReasonPodEnded = "PodEnded"
	// ReasonPodResized means that, before it had a node, the pod came to request more than its binding holds.
	ReasonPodResized = "PodResized"
	// ReasonGangBroken means that another binding of the same Atomic set could not be delivered.
	ReasonGangBroken = "GangBroken"
	// ReasonVolumeBindingFailed means that a claim of the pod cannot be bound as it was reserved.
	ReasonVolumeBindingFailed = "VolumeBindingFailed"
	// ReasonVolumeBindingTimeout means that the cluster took too long to bind a claim of the pod.
	ReasonVolumeBindingTimeout = "VolumeBindingTimeout"
)

// DeliveryState says how far a binding has come on its way to the cluster.
// +enum
type DeliveryState string

const (
	// DeliveryPending means that the binding is committed, and the cluster is not yet known to have it.
	DeliveryPending DeliveryState = "Pending"
	// DeliveryDelivered means that the cluster's pod is on the record's host.
	DeliveryDelivered DeliveryState = "Delivered"
	// DeliveryReleasing means that the binding is given up. Its capacity is held until no delivery can still land.
	DeliveryReleasing DeliveryState = "Releasing"
	// DeliveryReleased means that the binding never reached the cluster, and never will.
	DeliveryReleased DeliveryState = "Released"
)
