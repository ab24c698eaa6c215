package registry

import (
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	genericserver "k8s.io/apiserver/pkg/server"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/assign"
	"berth.dev/berth/pkg/registry/internal/scheme"
)

// The library keeps the scope that its installer builds to itself, so directScope builds another. If this fails after
// an upgrade, see what registerResourceHandlers puts in the new field.
func TestTheDirectScopeAssumesThatItKnowsEveryFieldOfARequestScope(t *testing.T) {
	api := &API{config: genericserver.NewConfig(scheme.Codecs)}
	api.config.EquivalentResourceRegistry = runtime.NewEquivalentResourceRegistry()
	scope := api.directScope(assign.Renewals{}, v1alpha1.SchemeGroupVersion.WithKind("ClaimRenewal"), "claims", "renew", 1)
	var unset []string
	for field, value := range reflect.ValueOf(*scope).Fields() {
		if value.IsZero() {
			unset = append(unset, field.Name)
		}
	}
	// This configuration has no authorizer yet, and a renewal has no table. The rest are not for creating.
	want := []string{"StandardSerializers", "Authorizer", "TableConvertor", "AcceptsGroupVersionDelegate"}
	if !slices.Equal(unset, want) {
		t.Errorf("%T has %v unset, want %v", handlers.RequestScope{}, unset, want)
	}
}
