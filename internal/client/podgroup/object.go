package podgroup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// API is a resource that describes gangs. A cluster need not serve it.
type API struct {
	Group, Resource string
	// Versions has the preferred one first.
	Versions []string
}

// APIs has the resource of each kind of gang that has one, except for Jobs.
var APIs = map[Kind]API{
	Kubernetes:      {"scheduling.k8s.io", "podgroups", []string{"v1", "v1beta1", "v1alpha3", "v1alpha2"}},
	Coscheduling:    {"scheduling.x-k8s.io", "podgroups", []string{"v1alpha1"}},
	Volcano:         {"scheduling.volcano.sh", "podgroups", []string{"v1beta1"}},
	LeaderWorkerSet: {"leaderworkerset.x-k8s.io", "leaderworkersets", []string{"v1"}},
}

// In gives the version of the resource that a cluster serves. discover lists one group version, or gives nil.
func (a API) In(discover func(schema.GroupVersion) []metav1.APIResource) (schema.GroupVersionResource, bool) {
	for _, version := range a.Versions {
		gv := schema.GroupVersion{Group: a.Group, Version: version}
		if slices.ContainsFunc(discover(gv), func(r metav1.APIResource) bool { return r.Name == a.Resource }) {
			return gv.WithResource(a.Resource), true
		}
	}
	return schema.GroupVersionResource{}, false
}

// Object has the fields that berth reads of any of the APIs. Those of the others are empty.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   ObjectSpec   `json:"spec"`
	Status ObjectStatus `json:"status"`
}

// ObjectSpec is the spec of an Object.
type ObjectSpec struct {
	// MinMember is of Volcano's and the coscheduling plugin's PodGroups.
	MinMember int `json:"minMember"`

	// SchedulingPolicy and SchedulingConstraints are of Kubernetes' PodGroups.
	SchedulingPolicy      schedulingv1beta1.PodGroupSchedulingPolicy      `json:"schedulingPolicy"`
	SchedulingConstraints schedulingv1beta1.PodGroupSchedulingConstraints `json:"schedulingConstraints"`

	// StartupPolicy and LeaderWorkerTemplate are of LeaderWorkerSets.
	StartupPolicy        string `json:"startupPolicy"`
	LeaderWorkerTemplate struct {
		WorkerTemplate *corev1.PodTemplateSpec `json:"workerTemplate"`
	} `json:"leaderWorkerTemplate"`
}

// ObjectStatus is the status of an Object.
type ObjectStatus struct {
	Phase      string             `json:"phase,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ObjectFrom converts what a dynamic client has read.
func ObjectFrom(read *unstructured.Unstructured) (*Object, error) {
	var o Object
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(read.Object, &o)
	o.ManagedFields, o.Annotations = nil, nil
	return &o, err
}
