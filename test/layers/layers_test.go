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
	{"internal/rules/world", "internal/work", "internal/server/bodies"},
	{"internal/rules/constraint", "internal/rules/reservation", "internal/rules/uptime", "internal/rules/pool/labelindex"},
	{"internal/rules/pool", "internal/rules/record", "internal/rules/fit/"},
	{"internal/rules/upgrade"},
	{"internal/rules/fit"},
	{"internal/rules/scene"},
	{"internal/server/ledger", "internal/server/cluster/optional"},
	{
		"internal/server/reconcile", "internal/server/history", "internal/server/cluster/core",
		"internal/server/cluster/call",
	},
	{
		"internal/server/cluster/nodes", "internal/server/cluster/rights", "internal/server/cluster/settle",
		"internal/server/cluster/volumes", "internal/server/cluster/audit",
	},
	{"internal/server/cluster/delivery"},
	{"internal/server/cluster/decide"},
	{"internal/server/cluster/"},
	{"internal/server/cluster", "pkg/registry", "pkg/registry/internal/"},
	{"internal/server"},
}

// clients know berth by its public API alone.
var clients = []string{"pkg/apis", "pkg/client", "internal/client", "examples"}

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
	case from >= 0 && from < layerOf("internal/server/ledger") &&
		!within(pkg, "internal/work", "internal/server/bodies") &&
		within(imported, withIO...):
		return false
	case !isOwn || within(pkg, "cmd", "test", "hack") || within(pkg, "pkg/registry") && within(own, "pkg/registry"):
		return true
	case within(pkg, clients...):
		return to < 0 || own == "internal/work"
	}
	return own != "internal/rules/scene" && (to < 0 || to < from)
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
		{"internal/rules/world", module + "internal/rules/pool"},
		{"internal/rules/fit/host", module + "internal/rules/fit"},
		{"internal/rules/fit/host", module + "internal/rules/fit/volume"},
		{"internal/rules/record", "net/http"},
		{"internal/server/ledger", module + "internal/server/cluster/core"},
		{"internal/server/ledger", module + "internal/rules/scene"},
		{"pkg/storage", module + "internal/rules/world"},
		{"internal/client/plugin", module + "internal/rules/fit"},
	} {
		if allowed(wrong[0], wrong[1]) {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
}
