package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var metricName = regexp.MustCompile(`^berth_[a-z_]+$`)

// metrics reads the source, since a registry shows only the series that have been used, and only those of one program.
// Wherever a metric is made, its help is the next string after its name.
func metrics(p *page) error {
	help := map[string]string{}
	read := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}
		var previous string
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value) // It has been parsed.
				if metricName.MatchString(previous) {
					help[previous] = text
				}
				previous = text
			}
		}
		return nil
	}
	err := errors.Join(filepath.WalkDir("internal/server", read), filepath.WalkDir("gang-scheduler", read))
	p.printf("# Metrics\n\nThose that start with `berth_gang` are the gang scheduler's. " +
		"[Operating berth](../operations.md#metrics-and-alerts) says how to scrape them.\n")
	p.table("Metric", "Meaning")
	for _, name := range slices.Sorted(maps.Keys(help)) {
		p.row(code(name), help[name])
	}
	return err
}
