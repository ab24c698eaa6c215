package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

var (
	commandList = regexp.MustCompile(`Available Commands:\n((?:  .*\n)+)`)
	// A flag's description goes on in lines that are indented further.
	flagEntry   = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?(.*(?:\n {8}.*)*)`)
	flagName    = regexp.MustCompile(`--[a-z][\w-]*`)
	flagDefault = regexp.MustCompile(`\(default (.*)\)$`)
)

func flagFacts(command, help string) facts {
	f := facts{command}
	for _, entry := range flagEntry.FindAllStringSubmatch(help, -1) {
		short, name, kind, description := entry[1], entry[2], entry[3], strings.Join(strings.Fields(entry[4]), " ")
		fact := strings.TrimSpace(command + " " + name + " " + kind)
		if value := flagDefault.FindStringSubmatch(description); value != nil {
			fact += " = " + value[1]
		}
		f.add("%s", fact)
		if short != "" {
			f.add("%s %s is %s", command, short, name)
		}
	}
	return f
}

func helpOf(t *testing.T, command []string) string {
	var program string
	if command[0] == "berth-gang-scheduler" {
		program = harness.BuildGangScheduler(t)
	} else {
		program = harness.Build(t, "./cmd/"+command[0])
	}
	cmd := exec.Command(program, slices.Concat(command[1:], []string{"--help"})...)
	cmd.Env = []string{"HOME=HOME"}
	help, err := cmd.Output()
	harness.Must(t, err)
	return string(help)
}

func commandFacts(t *testing.T, command ...string) facts {
	help := helpOf(t, command)
	// Inherited flags are recorded where they are defined.
	own, _, _ := strings.Cut(help, "\nGlobal Flags:")
	f := flagFacts(strings.Join(command, " "), own)
	if list := commandList.FindStringSubmatch(help); list != nil {
		for line := range strings.Lines(list[1]) {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				f = append(f, commandFacts(t, append(slices.Clone(command), name)...)...)
			}
		}
	}
	return f
}

// shown leaves out the facts of long flags that no page of the manual mentions.
func shown(t *testing.T, all facts) facts {
	pages, err := filepath.Glob(harness.Path(t, "docs/*.md"))
	harness.Must(t, err)
	reference, err := filepath.Glob(harness.Path(t, "docs/reference/*.md"))
	harness.Must(t, err)
	var manual []byte
	for _, page := range slices.Concat(pages, reference, []string{harness.Path(t, "README.md")}) {
		text, err := os.ReadFile(page)
		harness.Must(t, err)
		manual = append(manual, text...)
	}
	mentioned := flagName.FindAllString(string(manual), -1)
	return slices.DeleteFunc(all, func(fact string) bool {
		name, isShorthand := flagName.FindString(fact), strings.Contains(fact, " is --")
		return name != "" && !isShorthand && !slices.Contains(mentioned, name)
	})
}

func TestTheCommandLines(t *testing.T) {
	holdTo(t, "flags.txt", shown(t, slices.Concat(commandFacts(t, "berth"), commandFacts(t, "kubectl-berth"),
		commandFacts(t, "berth-gang-scheduler"))))

	expectBreaks(t, helpOf(t, []string{"berth", "serve"}), func(_ *testing.T, help string) facts {
		return flagFacts("serve", help)
	}, map[string]change{
		"a new flag":        {"      --standalone", "      --extra int\n      --standalone", ""},
		"other words":       {"How long", "For how long", ""},
		"a flag renamed":    {"--standalone", "--alone", "serve --standalone"},
		"a type changed":    {"--event-ttl duration", "--event-ttl int", "serve --event-ttl duration"},
		"a default changed": {"8443)", "443)", "serve --secure-port int = 8443"},
		"a shorthand gone":  {"-v, --v", "    --v", "serve -v is --v"},
	})
}
