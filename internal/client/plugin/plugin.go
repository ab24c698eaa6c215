// Package plugin has the commands of "kubectl berth".
package plugin

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// completer is the name under which kubectl runs a plugin to complete its arguments.
const completer = "kubectl_complete-berth"

// plugin is what the commands share.
type plugin struct {
	config *genericclioptions.ConfigFlags
	out    *screen
	err    *screen
	// interrupts holds a SIGINT that was caught.
	interrupts chan os.Signal
}

// exitError sets the exit code. Without an error inside, it has been reported already.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit code %d", e.code) }

func newPlugin() *plugin {
	return &plugin{
		config: genericclioptions.NewConfigFlags(true), out: newScreen(os.Stdout), err: newScreen(os.Stderr),
		interrupts: make(chan os.Signal, 1),
	}
}

// Command is the root of the commands, from which their reference is made.
func Command() *cobra.Command { return newPlugin().command() }

// Main runs a command line, which starts with the program's name, and returns the exit code.
func Main(args []string) int {
	p := newPlugin()
	if strings.HasPrefix(filepath.Base(args[0]), completer) {
		args = slices.Insert(args, 1, cobra.ShellCompRequestCmd)
	}
	root := p.command()
	root.SetArgs(args[1:])
	err := root.Execute()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{code: 1, err: err}
	}
	if exit.err != nil {
		p.err.lines("error: " + exit.err.Error())
	}
	if exit.code == signalCode(os.Interrupt) && len(p.interrupts) > 0 {
		dieOfInterrupt()
	}
	return exit.code
}

// dieOfInterrupt stops a calling script too. A shell takes any exit to mean that Ctrl-C was dealt with, and goes on.
// It returns on Windows, which has no such signal to send.
func dieOfInterrupt() {
	signal.Reset(os.Interrupt)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(os.Interrupt) == nil {
		time.Sleep(time.Second) // Another thread may get the signal.
	}
}

func (p *plugin) command() *cobra.Command {
	root := &cobra.Command{
		Use:               "kubectl-berth",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"},
		Short:             "Bind pods to hosts, and borrow and look after the members of pools",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	p.config.AddFlags(root.PersistentFlags())
	logFlags := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	root.PersistentFlags().AddGoFlag(logFlags.Lookup("v"))
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		// client-go logs failures that are retried, or that are reported here in better words.
		if !cmd.Flags().Changed("v") {
			klog.SetLogger(klog.New(nil))
		}
	}
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(),
		"Global Flags:\n{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		`kubectl's own flags, such as --namespace and --context, work too. "kubectl berth --help" lists them.`, 1))
	root.SetFlagErrorFunc(misuse)
	root.AddCommand(p.bindCommand(), p.whyCommand(), p.topCommand(), p.claimCommand(), p.releaseCommand())
	root.AddCommand(p.extendCommand(), p.reportCommand(), p.historyCommand())
	root.AddCommand(p.tendCommand(), p.cordonCommand(cordon), p.cordonCommand(uncordon), p.cordonCommand(drain))
	root.AddCommand(p.repairCommand(), p.secretCommand())
	root.AddCommand(p.gangsCommand(), p.auditCommand(), p.doctorCommand(), p.versionCommand())
	p.completeGlobalFlags(root)
	return root
}

// misuse adds the way to the help to a mistake in the command line.
func misuse(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee \"%s --help\"", err, cmd.CommandPath())
}

// expect checks that there is one argument for each name.
func expect(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(names) {
			return misuse(cmd, fmt.Errorf("expected %s, but got %s", strings.Join(names, " and "), count(len(args), "argument")))
		}
		return nil
	}
}

// bareName also takes a name as "kubectl get -o name" prints it.
func bareName(arg, kind string) string {
	prefix, name, qualified := strings.Cut(arg, "/")
	prefix = strings.TrimSuffix(strings.TrimSuffix(prefix, "."+v1alpha1.GroupName), "s")
	if qualified && (prefix == kind || prefix == "b"+kind || kind == "host" && prefix == "node") {
		return name
	}
	return arg
}
