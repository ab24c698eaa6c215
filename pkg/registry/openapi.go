package registry

import (
	"maps"
	"path"
	"slices"
	"strings"

	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/kube-openapi/pkg/spec3"

	"berth.dev/berth/internal/server/openapi"
	"berth.dev/berth/pkg/registry/internal/scheme"
)

func configureOpenAPI(config *server.Config) {
	namer := openapinamer.NewDefinitionNamer(scheme.Published)
	config.OpenAPIConfig = server.DefaultOpenAPIConfig(openapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIConfig.Info.Title = "berth"
	config.OpenAPIV3Config = server.DefaultOpenAPIV3Config(openapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIV3Config.Info.Title = "berth"
	config.OpenAPIV3Config.PostProcessSpec = announceFieldValidation
}

// announceFieldValidation tells kubectl that the server checks the fields of the create-only kinds. kubectl looks for
// that on a kind's PATCH operation alone; without one it lists the cluster's CRDs, which an ordinary user may not.
func announceFieldValidation(document *spec3.OpenAPI) (*spec3.OpenAPI, error) {
	if document.Paths == nil {
		return document, nil
	}
	for route, item := range document.Paths.Paths {
		if !slices.Contains([]string{"bindings", "bindingsets", "claimsets"}, path.Base(route)) {
			continue
		}
		patch := *item.Post
		patch.OperationId = "patch" + strings.TrimPrefix(patch.OperationId, "create")
		patch.Description = "Not served. It is listed so that kubectl leaves the checking of fields to the server."
		patch.RequestBody = nil
		// kubectl reads only the operation's own parameters, and those of a lone operation are listed on its path.
		patch.Parameters = slices.DeleteFunc(slices.Concat(item.Parameters, patch.Parameters), func(p *spec3.Parameter) bool {
			return p.Name != "fieldValidation"
		})
		patch.Extensions = maps.Clone(patch.Extensions)
		patch.AddExtension("x-kubernetes-action", "patch")
		item.Patch = &patch
	}
	return document, nil
}
