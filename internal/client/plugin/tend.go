package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/rand"

	"berth.dev/berth/internal/client/plugin/tend"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// outputWait is how long something that a command left in the background may keep its output open.
const outputWait = time.Second

type tendCommand struct {
	*plugin
	install, clean, teardown string
	shell                    bool
	parallel                 int
	lease, grace, timeout    time.Duration
}

func (p *plugin) tendCommand() *cobra.Command {
	t := &tendCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "tend POOL",
		Short: "Install, clean and tear down the members of a pool",
		Long:  tendHelp,
		Example: `  kubectl berth tend ci --install ./create.sh --clean './reset.sh --hard' --teardown ./destroy.sh
  kubectl berth tend phones --shell --clean 'adb -s "$BERTH_DETAIL_SERIAL" reboot'`,
		Args:              expect("POOL"),
		ValidArgsFunction: inTurn(p.names(poolNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case t.install+t.clean+t.teardown == "":
				return misuse(cmd, errors.New("expected --install, --clean or --teardown"))
			case t.parallel < 1:
				return misuse(cmd, errors.New("--parallel must be 1 or more"))
			case t.lease < time.Second:
				return misuse(cmd, errors.New("--lease must be 1s or more"))
			case t.grace < 0 || t.timeout < 0:
				return misuse(cmd, errors.New("--timeout and --grace-period cannot be negative"))
			}
			return t.run(cmd.Context(), bareName(args[0], "pool"))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&t.install, "install", "", "Run this `COMMAND` on each Installing member")
	flags.StringVar(&t.clean, "clean", "", "Run this `COMMAND` on each Dirty member")
	flags.StringVar(&t.teardown, "teardown", "",
		"Run this `COMMAND` on each deleted member, and then remove the finalizers of the pool's template")
	flags.BoolVar(&t.shell, "shell", false, "Run the commands with sh -c")
	flags.IntVar(&t.parallel, "parallel", 4, "How many members to work on at once")
	flags.DurationVar(&t.lease, "lease", 20*time.Second, "How long others wait for a heartbeat before they take over")
	flags.DurationVar(&t.grace, "grace-period", 10*time.Second,
		"How long a command that was told to stop has before it is killed")
	flags.DurationVar(&t.timeout, "timeout", silenceLimit,
		"How long to wait at the start if nothing answers at the address")
	return cmd
}

func (t *tendCommand) run(ctx context.Context, pool string) error {
	t.err.neverBlock()
	commands, err := t.commands()
	if err != nil {
		return err
	}
	berth, err := t.configure()
	if err != nil {
		return err
	}
	if err := t.awaitServer(ctx, berth, t.timeout); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	signals := make(chan os.Signal, 1)
	catch(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	catch(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() { stop(fmt.Errorf("got the signal %q", <-signals)) }()
	host, _ := os.Hostname() // It only helps people to find the runner.
	runner := &tend.Runner{
		API: berth, Pool: pool, ID: host + "-" + rand.String(8), Commands: commands, Parallel: t.parallel, Lease: t.lease,
		Log: func(member, text string) { t.err.line(member + ": " + text) },
	}
	return runner.Run(ctx)
}

func (t *tendCommand) commands() (map[tend.Task]tend.Command, error) {
	commands := map[tend.Task]tend.Command{}
	for task, line := range map[tend.Task]string{tend.Install: t.install, tend.Clean: t.clean, tend.Teardown: t.teardown} {
		if line == "" {
			continue
		}
		words, err := t.words(line)
		if err != nil {
			return nil, fmt.Errorf("--%s %q: %w", strings.ToLower(string(task)), line, err)
		}
		// Otherwise a mistyped command would break every member.
		if err := findCommand(words); err != nil {
			return nil, err
		}
		commands[task] = func(
			member *v1alpha1.Member, secrets map[string]string, stop, kill <-chan struct{},
		) (tend.Installed, error) {
			return t.execute(task, words, member, secrets, stop, kill)
		}
	}
	return commands, nil
}

func (t *tendCommand) words(line string) ([]string, error) {
	if t.shell {
		return []string{"sh", "-c", line}, nil
	}
	parser := shellwords.NewParser()
	words, err := parser.Parse(line)
	switch {
	case err != nil:
		return nil, errors.New("a quote is not closed, or a bracket is not quoted")
	case parser.Position >= 0:
		// As arguments, the second half of "wipe && check" would be skipped without a word.
		return nil, errors.New("the operators ; & | < > need --shell, or quotes")
	case len(words) == 0:
		return nil, errors.New("there is no command")
	}
	return words, nil
}

func (t *tendCommand) execute(
	task tend.Task, words []string, member *v1alpha1.Member, secrets map[string]string, stop, kill <-chan struct{},
) (tend.Installed, error) {
	stderr, stdout := newCommandLog(t.err, member.Name, secrets), newCommandLog(t.err, member.Name, secrets)
	var printed installOutput
	job := newChild(words, t.grace, &screen{Writer: stderr}, false)
	if job.cmd.Stdout, job.cmd.Stderr, job.cmd.WaitDelay = stdout, stderr, outputWait; task == tend.Install {
		job.cmd.Stdout = &printed
	}
	code := job.run(memberEnvironment(os.Environ(), member, secrets), nil, stop, kill)
	stdout.finish()
	if end := stderr.finish(); code != 0 {
		return tend.Installed{}, errors.New(strings.TrimSuffix(fmt.Sprintf("exit code %d: %s", code, end), ": "))
	}
	return printed.parse(stdout.hide)
}
