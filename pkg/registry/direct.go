package registry

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/metrics"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"berth.dev/berth/pkg/registry/internal/scheme"
)

// directHandler returns the generic create handler for what schedulers and allocators send most, without the
// search through all routes, and with no more work on managed fields than it needs. It returns nil for the rest.
func (a *API) directHandler(
	path string, kind schema.GroupVersionKind, maxBytes int64,
) (handler http.Handler, parts int) {
	storage := a.storage[path]
	if _, stored := storage.(rest.Getter); stored && path != "claims" {
		return nil, 0
	}
	resource, subresource, _ := strings.Cut(path, "/")
	scope := a.directScope(storage, kind, resource, subresource, maxBytes)
	// A generic handler wraps its admission chain anew each time it runs, so each request needs its own.
	serve, parts := func(w http.ResponseWriter, r *http.Request) {
		handlers.CreateResource(storage.(rest.Creater), scope, a.config.AdmissionControl)(w, r)
	}, 1
	if subresource != "" {
		serve, parts = func(w http.ResponseWriter, r *http.Request) {
			handlers.CreateNamedResource(storage.(rest.NamedCreater), scope, a.config.AdmissionControl)(w, r)
		}, 3
	}
	return metrics.InstrumentHandlerFunc(http.MethodPost, kind.Group, kind.Version, resource, subresource,
		"resource", metrics.APIServerComponent, false, "", serve), parts
}

// directScope builds the scope that the library's installer keeps to itself.
// TestTheDirectScopeAssumesThatItKnowsEveryFieldOfARequestScope fails if the library adds a field.
func (a *API) directScope(
	storage rest.Storage, kind schema.GroupVersionKind, resource, subresource string, maxBytes int64,
) *handlers.RequestScope {
	hub := schema.GroupVersion{Group: kind.Group, Version: runtime.APIVersionInternal}
	convertor := runtime.UnsafeObjectConvertor(scheme.Scheme)
	var fields managedfields.TypeConverter = noFields{}
	var unowned map[fieldpath.APIVersion]fieldpath.Filter
	if stored, ok := storage.(rest.ResetFieldsStrategy); ok {
		example := storage.New()
		example.GetObjectKind().SetGroupVersionKind(kind)
		fields, unowned = newStructFields(example), fieldpath.NewExcludeFilterSetMap(stored.GetResetFields())
	}
	table, _ := storage.(rest.TableConvertor)
	fieldManager, err := managedfields.NewDefaultFieldManager(fields, convertor, scheme.Scheme, scheme.Scheme, kind, hub,
		subresource, unowned)
	utilruntime.Must(err)
	return &handlers.RequestScope{
		Namer:                    handlers.ContextBasedNaming{Namer: meta.NewAccessor()},
		Serializer:               scheme.Codecs,
		ParameterCodec:           metav1.ParameterCodec,
		Creater:                  scheme.Scheme,
		Convertor:                scheme.Scheme,
		Defaulter:                scheme.Scheme,
		Typer:                    scheme.Scheme,
		UnsafeConvertor:          convertor,
		Authorizer:               a.config.Authorization.Authorizer,
		EquivalentResourceMapper: a.config.EquivalentResourceRegistry,
		TableConvertor:           table,
		FieldManager:             fieldManager,
		Resource:                 kind.GroupVersion().WithResource(resource),
		Subresource:              subresource,
		Kind:                     kind,
		MetaGroupVersion:         metav1.SchemeGroupVersion,
		HubGroupVersion:          hub,
		MaxRequestBodyBytes:      maxBytes,
	}
}
