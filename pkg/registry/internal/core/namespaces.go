package core

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
)

// Namespaces reports that every valid namespace exists, which is true without a cluster.
// kubectl asks when an object is missing, and would otherwise blame the namespace.
type Namespaces struct{}

var _ interface {
	rest.Storage
	rest.Scoper
	rest.Getter
	rest.SingularNameProvider
} = Namespaces{}

// New implements rest.Storage.
func (Namespaces) New() runtime.Object { return &corev1.Namespace{} }

// Destroy implements rest.Storage.
func (Namespaces) Destroy() {}

// NamespaceScoped implements rest.Scoper.
func (Namespaces) NamespaceScoped() bool { return false }

// GetSingularName implements rest.SingularNameProvider.
func (Namespaces) GetSingularName() string { return "namespace" }

// Get implements rest.Getter.
func (Namespaces) Get(_ context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	if len(apivalidation.ValidateNamespaceName(name, false)) > 0 {
		return nil, apierrors.NewNotFound(corev1.Resource("namespaces"), name)
	}
	return &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}, nil
}
