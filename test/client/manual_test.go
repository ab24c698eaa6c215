package client_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// step is a block of commands, and the block that shows what they print, if anything.
var step = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

func TestCIFleetPage(t *testing.T) { newWorld(t).followPage("docs/ci-fleet.md") }

func TestHTTPPage(t *testing.T) {
	w := newWorld(t)
	w.name = "phones"
	w.pool(func(p *v1alpha1.Pool) { p.Spec.Namespaces = []string{"default"} })
	member := w.member("1", func(m *v1alpha1.Member) { m.Name = "phone-1" })
	harness.Must(t, w.setSecrets(member, map[string]string{"password": "hunter2"}, create))
	w.as("tenant", "--namespace=default").followPage("docs/http.md")
	equal(t, "the member's holder", w.storedMember(member).Status.ClaimRef, nil)
}

func (w *world) followPage(file string) {
	t := w.t
	page, err := os.ReadFile(harness.Path(t, file))
	harness.Must(t, err)
	steps := step.FindAllStringSubmatch(string(page), -1)
	if rest := step.ReplaceAllString(string(page), ""); len(steps) == 0 || strings.Contains(rest, "```") {
		t.Fatalf("the page has %d steps, and besides them:\n%s", len(steps), rest)
	}

	// One shell runs them all, because later steps use the variables of earlier ones.
	const separator = "--- next step ---\n"
	script := `set -eu; exec 2>&1; cd "$0"; trap 'kill ${tend:-} 2>/dev/null || :' EXIT` + "\n"
	for _, s := range steps {
		script += s[1] + "printf %s '" + separator + "'\n"
	}
	result := w.server.Exec(t, "", "sh", "-c", script, t.TempDir())
	if result.Code != 0 {
		t.Fatalf("exit code %d:\n%s", result.Code, result.Stdout)
	}
	printed := strings.Split(result.Stdout, separator)
	for i, s := range steps {
		want := "^" + strings.ReplaceAll(regexp.QuoteMeta(s[2]), "…", ".+") + "$"
		if !regexp.MustCompile(want).MatchString(printed[i]) {
			t.Errorf("%s\nprinted:\n%s\nbut the page says:\n%s", s[1], printed[i], s[2])
		}
	}
}

func TestThePoolsPagesManifests(t *testing.T) {
	t.Parallel()
	server := harness.StartBerth(t, harness.BerthOptions{})
	page, err := os.ReadFile(harness.Path(t, "docs/pools.md"))
	harness.Must(t, err)
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		server.KubectlIn(t, block[1], "create", "-f", "-")
	}
	equal(t, "the claims",
		server.Kubectl(t, "get", "bclaim", "-o", "jsonpath={range .items[*]}{.metadata.name}={.status.phase} {end}"),
		"e2e-7-callee=Pending e2e-7-caller=Pending job-7=Bound ")
}
