package main

import (
	"strings"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/client/plugin"
)

func commands(p *page) error {
	p.printf("# Commands of kubectl berth\n\nEach as its `--help` has it. " +
		"[kubectl berth](../kubectl-berth.md) is a tour.\n")
	describeCommands(p, plugin.Command())
	return nil
}

func describeCommands(p *page, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			describeCommands(p, cmd)
			continue
		}
		p.printf("\n## %s\n\n%s.\n\n```text\n", strings.TrimPrefix(cmd.CommandPath(), "kubectl berth "), cmd.Short)
		flags := cmd.LocalFlags().FlagUsagesWrapped(120)
		for _, part := range []string{cmd.Long, cmd.Example, flags} {
			if part != "" {
				p.printf("%s\n\n", strings.TrimRight(part, "\n"))
			}
		}
		p.printf("Usage: %s\n```\n", cmd.UseLine())
	}
}
