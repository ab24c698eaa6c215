package harness

import (
	"os"
	"strings"
)

// Documented returns one of the shell blocks under a heading of a page of the manual.
func Documented(t T, page, heading string, block int) string {
	t.Helper()
	text, err := os.ReadFile(Path(t, "docs/"+page))
	Must(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	blocks := strings.Split(section, "```sh\n")[1:]
	if block >= len(blocks) {
		t.Fatalf("%s has no block %d under %q", page, block, heading)
	}
	script, _, _ := strings.Cut(blocks[block], "```")
	return script
}
