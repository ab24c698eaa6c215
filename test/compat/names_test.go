package compat_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

const public = "berth.dev/berth/pkg/"

// names lists a package's exported names as Go lists its own API: as text, which any later compiler can read.
type names struct {
	facts
	pkg *types.Package
}

func goFacts(pkg *types.Package) facts {
	n := &names{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		object, subject := pkg.Scope().Lookup(name), strings.TrimPrefix(pkg.Path(), public)+"."+name
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			n.add("%s const %s = %s", subject, n.text(object.Type()), object.Val().ExactString())
		case *types.Var:
			n.add("%s var %s", subject, n.text(object.Type()))
		case *types.Func:
			n.add("%s %s", subject, n.text(object.Type()))
		case *types.TypeName:
			n.addType(subject, object)
		}
	}
	return n.facts
}

func (n *names) addType(subject string, name *types.TypeName) {
	named, isNamed := name.Type().(*types.Named)
	if !isNamed {
		n.add("%s = %s", subject, n.text(types.Unalias(name.Type())))
		return
	}
	for parameter := range named.TypeParams().TypeParams() {
		n.add("%s parameter %d %s", subject, parameter.Index(), n.text(parameter.Constraint()))
	}
	for method := range named.Methods() {
		if !method.Exported() {
			continue
		}
		receiver := "method"
		if _, pointer := method.Signature().Recv().Type().(*types.Pointer); pointer {
			receiver = "*method"
		}
		n.add("%s %s %s%s", subject, receiver, method.Name(), strings.TrimPrefix(n.text(method.Type()), "func"))
	}
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		n.add("%s struct", subject)
		for i := range underlying.NumFields() {
			field := underlying.Field(i)
			// Stored data and old clients depend on it.
			if tag := reflect.StructTag(underlying.Tag(i)).Get("protobuf"); tag != "" {
				n.add("%s numbers %s %s", subject, field.Name(), strings.Split(tag, ",")[1])
			}
			if field.Embedded() && field.Exported() {
				n.add("%s embeds %s", subject, n.text(field.Type()))
			} else if field.Exported() {
				n.add("%s field %s %s", subject, field.Name(), n.text(field.Type()))
			}
		}
	case *types.Interface:
		n.addInterface(subject, underlying)
	default:
		n.add("%s type %s", subject, n.text(underlying))
	}
}

func (n *names) addInterface(subject string, methods *types.Interface) {
	n.add("%s interface", subject)
	// As in client-go, the generated interfaces grow with the API.
	generated := strings.HasPrefix(subject, "client/") && !strings.HasPrefix(subject, "client/scheduling")
	for method := range methods.Methods() {
		if method.Exported() {
			n.add("%s method %s%s", subject, method.Name(), strings.TrimPrefix(n.text(method.Type()), "func"))
		}
		if !generated {
			n.add("%s%s%s", subject, demands, method.Name())
		}
	}
}

var shorten = strings.NewReplacer("k8s.io/apimachinery/pkg/apis/meta/v1", "metav1", "k8s.io/api/core/v1", "corev1",
	"k8s.io/apimachinery/pkg/", "", "k8s.io/client-go/", "", public+"apis/berth/v1alpha1", "api", public, "")

func (n *names) text(t types.Type) string {
	return types.TypeString(withoutParameterNames(t), func(other *types.Package) string {
		if other == n.pkg {
			return ""
		}
		return shorten.Replace(other.Path())
	})
}

func withoutParameterNames(t types.Type) types.Type {
	signature, ok := t.(*types.Signature)
	if !ok || signature.TypeParams() != nil {
		return t
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var list []*types.Var
		for v := range tuple.Variables() {
			list = append(list, types.NewParam(token.NoPos, nil, "", withoutParameterNames(v.Type())))
		}
		return types.NewTuple(list...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()),
		signature.Variadic())
}

// TestTheGoNames holds the packages that the manual shows. The server's own may change freely.
func TestTheGoNames(t *testing.T) {
	// go test reuses a result until a directory that the test has read changes.
	harness.Must(t, filepath.WalkDir(harness.Path(t, "pkg"), func(string, fs.DirEntry, error) error { return nil }))
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", public+"apis/...",
		public+"client/...")
	list.Stderr = os.Stderr
	listed, err := list.Output()
	harness.Must(t, err)
	var current facts
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.Contains(path+"/", "/internal/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) {
			return os.Open(file)
		}).Import(path)
		harness.Must(t, err)
		current = append(current, goFacts(pkg)...)
	}
	holdTo(t, "go.txt", current)
}

func TestBreaksOfGoNamesAreFound(t *testing.T) {
	const source = `package p
		type Cause string
		const CauseFull Cause = "Full"
		var Err error
		type Pod struct { Name string; hidden int }
		func (Pod) Live() bool { return true }
		type Binder interface { Bind(pod Pod) error }
		func Open(dir string, each func(pod Pod)) {}`
	expectBreaks(t, source, func(t *testing.T, source string) facts {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", source, 0)
		harness.Must(t, err)
		pkg, err := new(types.Config).Check(public+"p", files, []*ast.File{file}, nil)
		harness.Must(t, err)
		return goFacts(pkg)
	}, map[string]change{
		"a new field":           {"hidden int", "Host string", ""},
		"a new interface":       {"var Err error", "var Err error; type Extra interface{ Do() }", ""},
		"a parameter renamed":   {"pod Pod", "p Pod", ""},
		"a name gone":           {"Err", "err", "p.Err var"},
		"a cause gone":          {"CauseFull", "causeFull", "p.CauseFull const"},
		"a cause respelt":       {`"Full"`, `"Filled"`, `p.CauseFull const Cause = "Full"`},
		"a field retyped":       {"Name string", "Name []byte", "p.Pod field Name"},
		"a new parameter":       {"dir string", "dir, file string", "p.Open func"},
		"a receiver narrowed":   {"(Pod) Live", "(*Pod) Live", "p.Pod method Live"},
		"an interface extended": {"error }", "error; Close() }", "p.Binder demands Close"},
	})
}
