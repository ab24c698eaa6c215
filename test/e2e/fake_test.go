package e2e_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	applied "berth.dev/berth/pkg/client/applyconfiguration/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset/fake"
)

// The generator quietly falls back on an untyped schema when it does not find a model by name, and this then fails.
func TestTheFakeClientsetKnowsTheSchema(t *testing.T) {
	hosts := fake.NewClientset().BerthV1alpha1().Hosts()
	host, err := hosts.Apply(t.Context(), applied.Host("h").WithSpec(applied.HostSpec().WithUnschedulable(true)),
		metav1.ApplyOptions{FieldManager: "test"})
	if err != nil || !host.Spec.Unschedulable {
		t.Fatalf("got %v, %v", host, err)
	}
}
