package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"berth.dev/berth/internal/server"
)

func flags(p *page) error {
	p.printf("# Flags\n\nThe tables are for `berth serve`, whose `--help` also lists the flags of every Kubernetes API " +
		"server. The other commands follow. The plugin's are in [Commands](commands.md).\n")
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
	for _, command := range []string{"backup", "restore", "replace-etcd-member", "user add", "user list", "user remove"} {
		if err := help(p, ".", "berth", strings.Fields(command)...); err != nil {
			return err
		}
	}
	return help(p, "gang-scheduler", "berth-gang-scheduler")
}

// help runs a program, because neither a main package nor another module's internals can be imported.
func help(p *page, module, program string, command ...string) error {
	run := []string{"run", "-C", module, "./cmd/" + program}
	cmd := exec.Command("go", slices.Concat(run, command, []string{"--help"})...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	p.printf("\n## %s\n\n```text\n%s```\n", strings.Join(slices.Insert(command, 0, program), " "), text)
	return err
}
