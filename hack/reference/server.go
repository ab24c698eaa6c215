package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"berth.dev/berth/internal/server"
)

func flags(p *page) error {
	// The default data directory is under it.
	if err := errors.Join(os.Setenv("HOME", "~"), os.Unsetenv("XDG_STATE_HOME")); err != nil {
		return err
	}
	p.printf("# Flags of berth serve\n\n`berth serve --help` also lists those that every Kubernetes API server has.\n")
	sections := server.NewOptions().Flags()
	for _, name := range []string{server.CommonSection, "standalone", "storage", "cluster"} {
		p.printf("\n## %s%s\n", strings.ToUpper(name[:1]), name[1:])
		p.table("Flag", "Default", "Meaning")
		sections.FlagSets[name].VisitAll(func(flag *pflag.Flag) {
			p.row(code("--"+flag.Name), strings.Trim(flag.DefValue, "[]"), flag.Usage)
		})
	}
	p.printf("\n## Certificates\n")
	p.table("Flag", "Default", "Meaning")
	for _, name := range []string{"serving-ca-secret", "serving-ca-lifetime"} {
		flag := sections.FlagSets["serving"].Lookup(name)
		p.row(code("--"+name), flag.DefValue, flag.Usage)
	}
	return nil
}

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
