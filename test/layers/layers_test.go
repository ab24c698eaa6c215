// Package layers_test keeps the imports between berth's packages running one way.
package layers_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

const module = "berth.dev/berth/"

// layers runs from the bottom up. A package may import those of lower layers only. A name that
// ends in a slash stands for the packages below it that have no layer of their own.
var layers = [][]string{
	{"internal/world", "internal/work", "internal/bodies"},
	{"internal/constraint", "internal/uptime", "internal/pool/labelindex"},
	{"internal/pool", "internal/record", "internal/fit/"},
	{"internal/fit"},
	{"internal/scene"},
	{"internal/ledger", "internal/cluster/optional"},
	{"internal/reconcile", "internal/history", "internal/cluster/core", "internal/cluster/call"},
	{"internal/cluster/nodes", "internal/cluster/volumes"},
	{"internal/cluster/delivery"},
	{"internal/cluster/binder"},
	{"internal/cluster/"},
	{"internal/cluster", "pkg/registry", "pkg/registry/internal/"},
	{"internal/server"},
}

// clients know berth by its public API alone.
var clients = []string{"pkg/apis", "pkg/client", "internal/plugin", "internal/doctor", "internal/podgroup", "examples"}

// withIO is what the rules, which are the layers below the ledger, may not import.
var withIO = []string{"net/http", "os", "go.etcd.io", "k8s.io/client-go", "k8s.io/apiserver", module + "pkg/storage"}

func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// layerOf gives -1 for a package outside the layers.
func layerOf(pkg string) int {
	if exact := slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, pkg) }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(layers, func(l []string) bool {
		return slices.ContainsFunc(l, func(name string) bool {
			return strings.HasSuffix(name, "/") && strings.HasPrefix(pkg, name)
		})
	})
}

func allowed(pkg, imported string) bool {
	own, isOwn := strings.CutPrefix(imported, module)
	from, to := layerOf(pkg), layerOf(own)
	switch {
	case from >= 0 && from < layerOf("internal/ledger") && !within(pkg, "internal/work", "internal/bodies") &&
		within(imported, withIO...):
		return false
	case !isOwn || within(pkg, "cmd", "test", "hack") || within(pkg, "pkg/registry") && within(own, "pkg/registry"):
		return true
	case within(pkg, clients...):
		return to < 0 || own == "internal/work"
	}
	return own != "internal/scene" && (to < 0 || to < from)
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = harness.Path(t, ".")
	harness.Build(t, "./cmd/berth") // It makes go test notice a change to any source.
	out, err := list.Output()
	harness.Must(t, err)
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		pkg := strings.TrimPrefix(names[0], module)
		for _, imported := range names[1:] {
			if !allowed(pkg, imported) {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
}

func TestAWrongImportIsNoticed(t *testing.T) {
	for _, wrong := range [][2]string{
		{"internal/world", module + "internal/pool"},
		{"internal/fit/host", module + "internal/fit"},
		{"internal/fit/host", module + "internal/fit/volume"},
		{"internal/record", "net/http"},
		{"internal/ledger", module + "internal/cluster/core"},
		{"internal/ledger", module + "internal/scene"},
		{"pkg/storage", module + "internal/world"},
		{"internal/plugin", module + "internal/fit"},
	} {
		if allowed(wrong[0], wrong[1]) {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
}
