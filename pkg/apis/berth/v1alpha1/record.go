package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// ClusterPodStatus ties a record to the pod of the cluster that it stands for.
type ClusterPodStatus struct {
	// Name is the cluster pod's name. The record has the same name, unless an ordinary pod had taken it.
	Name string `json:"name"`
	// UID is the cluster pod's UID.
	UID types.UID `json:"uid"`
	// ResourceVersion is the version of the cluster pod that the binding was decided on.
	ResourceVersion string `json:"resourceVersion"`
	// Delivery says how far the binding has come on its way to the cluster.
	Delivery DeliveryState `json:"delivery"`
	// Gang is the same on all the records that one Atomic set made, and on no others.
	// +optional
	Gang types.UID `json:"gang,omitempty"`
}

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
