package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"berth.dev/berth/internal/server/openapi"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func causes(p *page) error {
	file, err := parser.ParseFile(token.NewFileSet(), "pkg/apis/berth/v1alpha1/cause.go", nil, parser.ParseComments)
	if err != nil {
		return err
	}
	p.printf("# Causes\n\nThe reasons for which berth refuses a binding. [API](../api.md#causes) explains the classes.\n")
	p.table("Cause", "Class", "Eviction can cure it", "`--skip-checks` takes it", "It means that")
	yes := map[bool]string{true: "yes"}
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok {
			name := strings.TrimPrefix(constant.Names[0].Name, "Cause")
			traits := api.TraitsOf(metav1.CauseType(name))
			_, meaning, found := strings.Cut(constant.Doc.Text(), " means that ")
			if !found || traits.Class == "" {
				return fmt.Errorf("the cause %s lacks its meaning, or its row in the table of causes", name)
			}
			p.row(code(name), string(traits.Class), yes[traits.Curable], yes[traits.Skippable], meaning)
		}
	}
	return nil
}

func reasons(p *page) error {
	if err := rules("Events, conditions and reasons", "internal/server/events")(p); err != nil {
		return err
	}
	files, _ := filepath.Glob("pkg/apis/berth/v1alpha1/*.go") // Only a bad pattern fails.
	comments := map[string]string{}
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return err
		}
		for _, group := range file.Comments {
			name, text, _ := strings.Cut(group.Text(), " ")
			comments[name] = text
		}
	}
	for _, kind := range []string{"Condition", "Reason"} {
		p.printf("\n## %ss\n", kind)
		p.table(kind, "It")
		for _, name := range slices.Sorted(maps.Keys(comments)) {
			if value, is := strings.CutPrefix(name, kind); is && token.IsExported(value) {
				p.row(code(value), comments[name])
			}
		}
	}
	return nil
}

const ownTypes = "dev.berth.v1alpha1."

func fields(p *page) error {
	p.printf("# Fields\n\nThe types of `berth.dev/v1alpha1`, as `kubectl explain` prints them.\n")
	definitions := openapi.GetOpenAPIDefinitions(spec.MustCreateRef)
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		short, own := strings.CutPrefix(name, ownTypes)
		if !own || strings.HasSuffix(name, "List") {
			continue
		}
		schema := definitions[name].Schema
		p.printf("\n## %s\n\n%s\n", short, escape.Replace(schema.Description))
		p.table("Field", "Type", "Meaning")
		for _, field := range slices.Sorted(maps.Keys(schema.Properties)) {
			if property := schema.Properties[field]; field != "apiVersion" && field != "kind" {
				kind := typeOf(&property)
				if slices.Contains(schema.Required, field) {
					kind += ", required"
				}
				p.row(code(field), kind, property.Description)
			}
		}
	}
	return nil
}

func typeOf(schema *spec.Schema) string {
	reference := schema.Ref.String()
	switch short, own := strings.CutPrefix(reference, ownTypes); {
	case own:
		return fmt.Sprintf("[%s](#%s)", short, strings.ToLower(short))
	case reference != "":
		return reference[strings.LastIndex(reference, ".")+1:]
	case schema.Items != nil:
		return "list of " + typeOf(schema.Items.Schema)
	case schema.AdditionalProperties != nil:
		return "map of " + typeOf(schema.AdditionalProperties.Schema)
	}
	return schema.Type[0]
}
