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
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"berth.dev/berth/pkg/registry/internal/scheme"
)

// directHandler returns the generic create handler for a kind that is never stored, without the search through
// all routes and without managed fields, which are of no use there. It returns nil for a stored kind.
func (a *API) directHandler(path string, kind schema.GroupVersionKind, maxBytes int64) (handler http.Handler, parts int) {
	storage := a.storage[path]
	if _, stored := storage.(rest.Getter); stored {
		return nil, 0
	}
	resource, subresource, _ := strings.Cut(path, "/")
	scope := a.directScope(kind, resource, subresource, maxBytes)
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

func (a *API) directScope(kind schema.GroupVersionKind, resource, subresource string, maxBytes int64) *handlers.RequestScope {
	hub := schema.GroupVersion{Group: kind.Group, Version: runtime.APIVersionInternal}
	convertor := runtime.UnsafeObjectConvertor(scheme.Scheme)
	fieldManager, err := managedfields.NewDefaultFieldManager(noFields{}, convertor, scheme.Scheme, scheme.Scheme, kind, hub, subresource, nil)
	utilruntime.Must(err)
	return &handlers.RequestScope{
		Namer:                    handlers.ContextBasedNaming{Namer: meta.NewAccessor()},
		Serializer:               scheme.WithoutProtobuf(),
		ParameterCodec:           metav1.ParameterCodec,
		Creater:                  scheme.Scheme,
		Convertor:                scheme.Scheme,
		Defaulter:                scheme.Scheme,
		Typer:                    scheme.Scheme,
		UnsafeConvertor:          convertor,
		Authorizer:               a.config.Authorization.Authorizer,
		EquivalentResourceMapper: a.config.EquivalentResourceRegistry,
		FieldManager:             fieldManager,
		Resource:                 kind.GroupVersion().WithResource(resource),
		Subresource:              subresource,
		Kind:                     kind,
		MetaGroupVersion:         metav1.SchemeGroupVersion,
		HubGroupVersion:          hub,
		MaxRequestBodyBytes:      maxBytes,
	}
}

// noFields shows a field manager every object as empty, which leaves it nothing to record.
// Only server-side apply converts back, and a kind that is never stored is never applied.
type noFields struct{ managedfields.TypeConverter }

func (noFields) ObjectToTyped(runtime.Object, ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return typed.DeducedParseableType.FromUnstructured(nil)
}
