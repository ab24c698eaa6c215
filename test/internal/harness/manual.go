package harness

import (
	"os"
	"strings"
)

// Documented returns one of the shell blocks under a heading of a page of the manual.
func Documented(t T, page, heading string, block int) string {
	t.Helper()
	return fenced(t, page, heading, "sh", block)
}

// DocumentedYAML is Documented for the blocks of YAML.
func DocumentedYAML(t T, page, heading string, block int) string {
	t.Helper()
	return fenced(t, page, heading, "yaml", block)
}

// GangRecipe gives one of the examples under a heading of docs/gang-recipes.md.
func GangRecipe(t T, heading string, block int) string {
	t.Helper()
	return DocumentedYAML(t, "gang-recipes.md", heading, block)
}

func fenced(t T, page, heading, language string, block int) string {
	t.Helper()
	text, err := os.ReadFile(Path(t, "docs/"+page))
	Must(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	blocks := strings.Split(section, "```"+language+"\n")[1:]
	if block >= len(blocks) {
		t.Fatalf("%s has no %s block %d under %q", page, language, block, heading)
	}
	content, _, _ := strings.Cut(blocks[block], "```")
	return content
}
