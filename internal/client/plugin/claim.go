package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

// The exit codes around a command are those of env and timeout.
const (
	exitClaimFailed = 125
	exitCannotRun   = 126
	exitNotFound    = 127
	exitSignal      = 128
)

// A claim's grace period is longer than its command's, because the server rounds it and the plugin must hear of it.
const graceMargin, maxGraceSeconds = 2, 3600

type claimCommand struct {
	*plugin
	claimFlags
	output         *output
	ready          bool
	timeout, grace time.Duration
	signals        chan os.Signal
}

func (p *plugin) claimCommand() *cobra.Command {
	c := &claimCommand{plugin: p}
	cmd := &cobra.Command{
		Use:                   "claim POOL[:COUNT][@LABELS]... [flags] [-- COMMAND [ARG...]]",
		DisableFlagsInUseLine: true,
		Short:                 "Borrow members of pools, or run a command while holding them",
		Long:                  claimHelp,
		Example: `  kubectl berth claim ci --wait -- make e2e
  kubectl berth claim clusters phones:2 --wait -- make e2e
  kubectl berth claim phones@model=a phones:2@model=b -- make e2e
  kubectl berth claim ci -l os=linux -- sh -c 'ssh "$BERTH_DETAIL_HOST"'
  kubectl berth claim ci --name debugging --lifetime 2h`,
		Args: func(cmd *cobra.Command, args []string) error {
			own, command := splitAtDash(cmd, args)
			switch dash := cmd.ArgsLenAtDash() >= 0; {
			case len(own) == 0:
				return expect("POOL")(cmd, own)
			case dash && len(command) == 0:
				return misuse(cmd, errors.New("expected a command after --"))
			case dash && c.output.wanted():
				return misuse(cmd, errors.New("--output cannot go with a command, because stdout is the command's"))
			}
			return nil
		},
		ValidArgsFunction: func(
			cmd *cobra.Command, args []string, typed string,
		) ([]cobra.Completion, cobra.ShellCompDirective) {
			// cobra parses a line once more with -- added, so ArgsLenAtDash cannot tell.
			if slices.Contains(os.Args, "--") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return p.names(poolNames)(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			own, command := splitAtDash(cmd, args)
			if len(command) > 0 && !cmd.Flags().Changed("lease") {
				c.lease = defaultLease
			}
			err := c.run(cmd.Context(), own, command)
			if len(own) > 1 && len(command) == 0 && apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueNotFound) {
				return fmt.Errorf("%w\nEach argument is a pool; put -- before a command", err)
			}
			if _, coded := errors.AsType[*exitError](err); err == nil || coded || len(command) == 0 {
				return err
			}
			return &exitError{code: exitClaimFailed, err: err}
		},
	}
	c.output = p.addOutput(cmd)
	flags := cmd.Flags()
	c.addTo(flags)
	flags.BoolVar(&c.ready, "ready", false, "Also wait until the member is Running, in case it was asleep")
	flags.DurationVar(&c.timeout, "timeout", 0, "Stop waiting for a member after this long (default: never)")
	flags.DurationVar(&c.grace, "grace-period", 10*time.Second,
		"How long a command that was told to stop has before it is killed; less if the claim would end first")
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func (c *claimCommand) run(ctx context.Context, pools, command []string) error {
	if len(command) > 0 {
		c.graceSeconds = min(int64(c.grace/time.Second)+graceMargin, maxGraceSeconds)
	}
	wanted, err := c.set(pools)
	if err != nil {
		return err
	}
	if c.timeout < 0 || c.grace < 0 {
		return errors.New("--timeout and --grace-period cannot be negative")
	}
	if len(command) > 0 {
		// A mistyped command should not cost a wait in the queue, and a member that needs cleaning.
		if err := findCommand(command); err != nil {
			return err
		}
	}
	berth, err := c.configure()
	if err == nil && !c.wait {
		err = berth.probe(ctx)
	}
	if err != nil {
		return err
	}
	wanted.Namespace = berth.namespace

	// From here on nothing but SIGKILL may end the program before it has released the claim.
	c.err.neverBlock()
	c.signals = make(chan os.Signal, 4)
	catch(c.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	catch(c.interrupts, os.Interrupt)
	catch(make(chan os.Signal, 1), syscall.SIGPIPE)
	claims, err := c.acquire(ctx, berth, wanted)
	if err != nil {
		return err
	}
	if len(command) > 0 {
		return c.hold(ctx, berth, claims, command)
	}
	described := make(chan error, 1)
	go func() { described <- c.describe(claims) }()
	// Unless that succeeds, nobody has learned the claims' names, so nobody would release them.
	select {
	case s := <-c.signals:
		return &exitError{code: signalCode(s), err: releaseAll(ctx, berth, claims)}
	case err := <-described:
		if err != nil {
			return errors.Join(err, releaseAll(ctx, berth, claims))
		}
	}
	return nil
}

// catch leaves a signal ignored if it was, as under nohup.
func catch(channel chan os.Signal, signals ...os.Signal) {
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(channel, s)
		}
	}
}

func (c *claimCommand) hold(ctx context.Context, berth *connection, claims []*v1alpha1.Claim, command []string) error {
	for _, claim := range claims {
		c.err.line(boundLine(claim))
	}
	job := newChild(command, c.grace, c.err, isTerminal(os.Stdin) || isTerminal(os.Stdout) || isTerminal(os.Stderr))
	job.cmd.Stdin, job.cmd.Stdout, job.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	job.stopLine, job.stopLeftovers = "the claim is lost; stopping the command", true
	ran, code := false, 0
	var releasing *progress
	err := berth.scheduling.HoldSet(ctx, claims, func(ctx context.Context) error {
		env, err := c.environment(ctx, berth, claims)
		if err != nil {
			return err
		}
		ran, code = true, job.run(env, c.signals, ctx.Done(), scheduling.LastMoment(ctx))
		releasing = c.err.startProgress("releasing " + count(len(claims), "claim"))
		return nil
	})
	if releasing != nil {
		releasing.stop()
	}
	switch {
	case !ran || errors.Is(err, scheduling.ErrClaimLost):
		return err
	case err != nil:
		c.err.lines(fmt.Sprintf("Warning: %v\nTo try again: %s", err, releaseCommandLine(claims)))
	default:
		for _, claim := range claims {
			c.err.line(releasedLine(claim))
		}
	}
	return &exitError{code: code}
}

// environment is for the command of claims that are being held.
func (c *claimCommand) environment(
	held context.Context, berth *connection, claims []*v1alpha1.Claim,
) ([]string, error) {
	secrets := make([]map[string]string, len(claims))
	for i, claim := range claims {
		var err error
		if secrets[i], err = berth.scheduling.Secrets(held, claim); apierrors.IsForbidden(err) {
			c.err.line("Warning: the command gets no secrets: " + err.Error())
			break
		} else if err != nil {
			return nil, err
		}
	}
	env := claimEnvironment(os.Environ(), claims, secrets)
	if end, limited := scheduling.ExpiresAt(held); limited {
		env = append(env, "BERTH_EXPIRES_AT="+end.Round(time.Second).UTC().Format(time.RFC3339))
	}
	return env, nil
}

func boundLine(claim *v1alpha1.Claim) string {
	return fmt.Sprintf("claim %q holds member %q", claim.Name, claim.Status.Member)
}

func releaseCommandLine(claims []*v1alpha1.Claim) string {
	line := "kubectl berth release -n " + claims[0].Namespace
	for _, claim := range claims {
		line += " " + claim.Name
	}
	return line
}

func (c *claimCommand) describe(claims []*v1alpha1.Claim) error {
	if c.output.wanted() {
		objects := make([]runtime.Object, len(claims))
		for i, claim := range claims {
			objects[i] = claim
		}
		return c.output.printAsked(len(objects), objects)
	}
	for _, claim := range claims {
		c.out.line(boundLine(claim))
		for _, key := range slices.Sorted(maps.Keys(claim.Status.Details)) {
			c.out.linef("  %s: %s", key, claim.Status.Details[key])
		}
		c.out.linef("  fencing token: %d", claim.Status.FencingToken)
		if at := claim.Status.ExpiresAt; at != nil {
			c.out.line("  expires: " + at.UTC().Format(time.RFC3339))
		}
	}
	c.err.line("To give it back: " + releaseCommandLine(claims))
	return nil
}
