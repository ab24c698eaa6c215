// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=dev.berth.v1alpha1
// +groupName=berth.dev

// Package v1alpha1 holds the types of the berth.dev/v1alpha1 API.
package v1alpha1
