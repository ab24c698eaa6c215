package main

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
)

// chosen is the environment variable that switches one mutant on. All are in one program, so that one build serves.
const chosen = "BERTH_MUTANT"

const switchSource = `package %s

import "os"

var mutant = os.Getenv(%q)
`

// mutate returns the sources that take the place of those under root, or are added to them, by path.
func mutate(root string, all []mutant) (map[string]string, error) {
	sources := map[string]string{}
	for _, m := range all {
		path := filepath.Join(root, m.file)
		if _, read := sources[path]; !read {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("the mutant %s: %w", m.name, err)
			}
			sources[path] = string(text)
		}
		if n := strings.Count(sources[path], m.old); n != 1 {
			return nil, fmt.Errorf("the mutant %s no longer applies: %s has %q %d times, and not once", m.name, m.file, m.old, n)
		}
		switched := strings.ReplaceAll(m.new, "MUTANT", fmt.Sprintf("(mutant == %q)", m.name))
		sources[path] = strings.Replace(sources[path], m.old, switched, 1)
		file, err := parser.ParseFile(token.NewFileSet(), path, sources[path], parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("the mutant %s: %w", m.name, err)
		}
		sources[filepath.Join(filepath.Dir(path), "mutant.go")] = fmt.Sprintf(switchSource, file.Name.Name, chosen)
	}
	return sources, nil
}

// writeOverlay stores sources in a directory, and returns the file for go build -overlay.
func writeOverlay(dir string, sources map[string]string) (string, error) {
	replace := map[string]string{}
	for path, text := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go.txt"))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, "overlay.json")
	return file, os.WriteFile(file, overlay, 0o600)
}
