package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is berth's API group.
const GroupName = "berth.dev"

// Finalizer is on every pool, member and claim from its creation. Only the server removes it.
const Finalizer = "berth.dev/protection"

// SchemeGroupVersion is the group and version of the types in this package.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// Resource qualifies a resource name with berth's group.
func Resource(resource string) schema.GroupResource {
	return SchemeGroupVersion.WithResource(resource).GroupResource()
}

// AddToScheme registers the types in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion,
		&Host{}, &HostList{}, &Pod{}, &PodList{}, &Binding{}, &BindingSet{},
		&Pool{}, &PoolList{}, &Member{}, &MemberList{}, &Claim{}, &ClaimList{}, &ClaimRenewal{},
		&ClaimSet{}, &Explanation{}, &ClaimReport{}, &MemberSecrets{}, &ClaimRecord{}, &ClaimRecordList{},
		&PoolView{}, &PoolViewList{}, &ExplanationOptions{},
	)
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
