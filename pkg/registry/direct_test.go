package registry

import (
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/rest"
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
	api.config.Authorization.Authorizer = authorizerfactory.NewAlwaysDenyAuthorizer()
	storage := struct {
		assign.Renewals
		rest.TableConvertor
	}{}
	scope := api.directScope(storage, v1alpha1.SchemeGroupVersion.WithKind("ClaimRenewal"), "claims", "renew", 1)
	var unset []string
	for field, value := range reflect.ValueOf(*scope).Fields() {
		if value.IsZero() {
			unset = append(unset, field.Name)
		}
	}
	// These are not for creating.
	want := []string{"StandardSerializers", "AcceptsGroupVersionDelegate"}
	if !slices.Equal(unset, want) {
		t.Errorf("%T has %v unset, want %v", handlers.RequestScope{}, unset, want)
	}
}
