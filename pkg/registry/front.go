package registry

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/server/bodies"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/intake"
	"berth.dev/berth/pkg/registry/internal/scheme"
)

// maxSetBytes leaves each entry of the largest set 16 KiB. Other bodies have the generic server's limit, 3 MiB.
const maxSetBytes = 16 << 20

// front takes the writes to berth's group on their way to the generic routes.
type front struct {
	api    *API
	routes http.Handler
	budget bodies.Budget
	// writes has an entry for each resource and subresource.
	writes map[string]write
}

type write struct {
	kind     schema.GroupKind
	maxBytes int64
	// direct, if set, serves a POST whose path has this many parts after the namespace.
	direct http.Handler
	parts  int
}

func newFront(api *API, routes http.Handler) front {
	f := front{api: api, routes: routes, budget: intake.NewBudget(), writes: map[string]write{}}
	for resource, storage := range api.storage {
		// Every storage's kind is registered, or the group could not be installed.
		kinds, _, _ := scheme.Published.ObjectKinds(storage.New())
		w := write{kind: kinds[0].GroupKind(), maxBytes: api.config.MaxRequestBodyBytes}
		if resource == "bindingsets" {
			w.maxBytes = maxSetBytes
		}
		w.direct, w.parts = api.directHandler(resource, kinds[0], w.maxBytes)
		f.writes[resource] = w
	}
	return f
}

func (f front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info, _ := request.RequestInfoFrom(r.Context())
	target, isWrite := f.writeFor(info)
	release, refusal := f.budget.Reserve(r, intake.LimitFor(r, cmp.Or(target.maxBytes, f.api.config.MaxRequestBodyBytes)))
	if refusal != nil {
		responsewriters.ErrorNegotiated(refusal, f.api.serializer, v1alpha1.SchemeGroupVersion, w, r)
		return
	}
	defer release()
	if !isWrite {
		if readsHosts(r, info) {
			f.api.readHosts(r.Context(), info.Verb == "watch")
		}
		f.routes.ServeHTTP(w, r)
		return
	}
	inspected, err := intake.Inspect(r, target.kind, info.Name, target.maxBytes)
	if info.Subresource == "secrets" && (err == nil || apierrors.IsBadRequest(err)) && !f.decodes(inspected) {
		err = apierrors.NewBadRequest("the body must be a MemberSecrets, whose data maps keys to strings")
	}
	switch {
	case err != nil:
		responsewriters.ErrorNegotiated(err, f.api.serializer, v1alpha1.SchemeGroupVersion, w, r)
	case target.direct != nil && info.Verb == "create" && info.Namespace != "" && len(info.Parts) == target.parts:
		target.direct.ServeHTTP(w, inspected)
	default:
		f.routes.ServeHTTP(w, inspected)
	}
}

// readsHosts is false for the cluster's own controllers, which watch the metadata of every resource.
func readsHosts(r *http.Request, info *request.RequestInfo) bool {
	return info != nil && r.Method == http.MethodGet && info.APIGroup == v1alpha1.GroupName && info.Resource == "hosts" &&
		!strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")
}

// decodes tries a body of secrets first, because the library's error would repeat its start, also in the audit log.
func (f front) decodes(r *http.Request) bool {
	if r == nil {
		return false
	}
	encoding, err := negotiation.NegotiateInputSerializer(r, false, f.api.serializer)
	if err != nil {
		return true // That error names only the type.
	}
	body, _ := io.ReadAll(r.Body) // It is in memory.
	r.Body = io.NopCloser(bytes.NewReader(body))
	kind := v1alpha1.SchemeGroupVersion.WithKind("MemberSecrets")
	_, found, err := encoding.Serializer.Decode(body, &kind, &v1alpha1.MemberSecrets{})
	return err == nil && *found == kind
}

func (f front) writeFor(info *request.RequestInfo) (write, bool) {
	if info == nil || info.APIGroup != v1alpha1.GroupName || info.APIVersion != v1alpha1.SchemeGroupVersion.Version {
		return write{}, false
	}
	target, known := f.writes[path.Join(info.Resource, info.Subresource)]
	return target, known && (info.Verb == "create" || info.Verb == "update" || info.Verb == "patch")
}
