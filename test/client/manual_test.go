package client_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

// step is a block of commands, and the block that shows what they print.
var step = regexp.MustCompile("(?s)```sh\n(.*?)```\n\n```text\n(.*?)```")

func TestCIFleetPage(t *testing.T) {
	w := newWorld(t)
	page, err := os.ReadFile(harness.Path(t, "docs/ci-fleet.md"))
	harness.Must(t, err)
	steps := step.FindAllStringSubmatch(string(page), -1)
	if fences := strings.Count(string(page), "```"); len(steps) == 0 || fences != 4*len(steps) {
		t.Fatalf("the page has %d fences, but %d pairs of commands and output", fences, len(steps))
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
