package compat_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"berth.dev/berth/test/internal/harness"
)

const (
	group    = "/apis/berth.dev/v1alpha1"
	ownTypes = "dev.berth."
)

func openAPIFacts(t *testing.T, text string) facts {
	var document spec3.OpenAPI
	harness.Must(t, json.Unmarshal([]byte(text), &document))
	var f facts
	for route, item := range document.Paths.Paths {
		for method, operation := range map[string]*spec3.Operation{
			"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete,
		} {
			if operation != nil {
				f.addOperation(method+" "+cmp.Or(strings.TrimPrefix(route, group+"/"), "/"), item, operation)
			}
		}
	}
	// The other types are Kubernetes' to keep.
	for name, schema := range document.Components.Schemas {
		if strings.HasPrefix(name, ownTypes) {
			f.addSchema(shortName(name), schema)
		}
	}
	return f
}

func (f *facts) addOperation(name string, item *spec3.Path, operation *spec3.Operation) {
	for code, response := range operation.Responses.StatusCodeResponses {
		if content := response.Content["application/json"]; content != nil {
			f.add("%s answers %d %s", name, code, typeOf(content.Schema))
		}
	}
	if operation.RequestBody != nil {
		for mediaType, content := range operation.RequestBody.Content {
			f.add("%s takes %s %s", name, mediaType, typeOf(content.Schema))
		}
	}
	for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
		if parameter.Required && parameter.In != "path" {
			f.add("%s%s%s", name, demands, parameter.Name)
		}
	}
}

func (f *facts) addSchema(name string, schema *spec.Schema) {
	for _, field := range schema.Required {
		f.add("%s%s%s", name, demands, field)
	}
	for field, property := range schema.Properties {
		f.add("%s has %s %s", name, field, typeOf(&property))
		for _, value := range property.Enum {
			f.add("%s allows %s %v", name, field, value)
		}
	}
}

// typeOf includes the default, and how patches and server-side apply merge the value.
func typeOf(schema *spec.Schema) string {
	words := slices.Concat([]string(schema.Type), []string{schema.Format, shortName(schema.Ref.String())})
	for i := range schema.AllOf {
		words = append(words, typeOf(&schema.AllOf[i]))
	}
	if schema.Items != nil {
		words = append(words, "of", typeOf(schema.Items.Schema))
	}
	if schema.AdditionalProperties != nil {
		words = append(words, "of", typeOf(schema.AdditionalProperties.Schema))
	}
	if value := fmt.Sprint(schema.Default); schema.Default != nil && value != "" && value != "map[]" {
		words = append(words, "default="+value)
	}
	for _, extension := range []string{"list-type", "list-map-keys", "map-type", "patch-strategy", "patch-merge-key"} {
		if value, ok := schema.Extensions["x-kubernetes-"+extension]; ok {
			words = append(words, fmt.Sprint(extension, "=", value))
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func shortName(reference string) string { return strings.TrimPrefix(path.Ext(reference), ".") }

func discoveryFacts(t *testing.T, text string) facts {
	var list metav1.APIResourceList
	harness.Must(t, json.Unmarshal([]byte(text), &list))
	var f facts
	for _, resource := range list.APIResources {
		for _, word := range slices.Concat(resource.Verbs, resource.ShortNames, resource.Categories) {
			f.add("resource %s lists %s", resource.Name, word)
		}
	}
	return f
}

// Causes are not in the document. Their constants, with their values, are among the Go names.
func TestTheAPI(t *testing.T) {
	server := harness.StartBerth(t, harness.BerthOptions{})
	document, discovery := server.Kubectl(t, "get", "--raw", "/openapi/v3"+group), server.Kubectl(t, "get", "--raw", group)
	holdTo(t, "api.txt", slices.Concat(openAPIFacts(t, document), discoveryFacts(t, discovery)))

	expectBreaks(t, document, openAPIFacts, map[string]change{
		"a new field": {`"unschedulable":{`, `"extra":{"type":"string"},"unschedulable":{`, ""},
		"a new type": {
			`"schemas":{`, `"schemas":{"dev.berth.Extra":{"required":["a"],"properties":{"a":{"type":"string"}}},`, "",
		},
		"a field made optional": {`"required":["key","effect"]`, `"required":["key"]`, ""},
		"a new value":           {`"enum":["Atomic",`, `"enum":["Extra","Atomic",`, ""},
		"a route moved":         {`{name}/renew"`, `{name}/extend"`, "POST namespaces/{namespace}/claims/{name}/renew"},
		"a field renamed":       {`"unschedulable":{`, `"cordoned":{`, "HostSpec has unschedulable"},
		"a type changed":        {`"format":"int32"`, `"format":"int64"`, "HostPort has port"},
		"a field made required": {
			`"required":["key","effect"]`, `"required":["key","effect","value"]`, "Taint demands value",
		},
		"a value gone": {`"enum":["Atomic",`, `"enum":[`, "BindingSet allows mode Atomic"},
		"another way to merge": {
			`"x-kubernetes-list-type":"map"`, `"x-kubernetes-list-type":"atomic"`, "PodStatus has conditions",
		},
	})
	expectBreaks(t, discovery, discoveryFacts,
		map[string]change{"a short name gone": {`"bpod"`, `"bp"`, "pods lists bpod"}})
}
