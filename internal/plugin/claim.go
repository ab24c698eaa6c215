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
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"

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
		Use:                   "claim POOL [flags] [-- COMMAND [ARG...]]",
		DisableFlagsInUseLine: true,
		Short:                 "Borrow a member of a pool, or run a command while holding one",
		Long: `Claim a member of a pool. Without a command the claim stays until it is released or expires.

With a command, the claim is held and renewed while the command runs, and released when it ends.
The command is stopped if the claim is lost. It finds the member in its environment:

  BERTH_MEMBER, BERTH_FENCING_TOKEN, BERTH_POOL, BERTH_CLAIM, BERTH_NAMESPACE
  BERTH_DETAILS       the member's details, as JSON
  BERTH_DETAIL_<KEY>  each detail; the key api-url becomes BERTH_DETAIL_API_URL

The exit code is the command's, or 125 if there was no member or the claim was lost.`,
		Example: `  kubectl berth claim ci --wait -- make e2e
  kubectl berth claim ci -l os=linux -- sh -c 'ssh "$BERTH_DETAIL_HOST"'
  kubectl berth claim ci --name debugging --lifetime 2h`,
		Args: func(cmd *cobra.Command, args []string) error {
			own, command := splitAtDash(cmd, args)
			switch dash := cmd.ArgsLenAtDash() >= 0; {
			case !dash && len(own) > 1:
				return misuse(cmd, errors.New("expected one POOL; put -- before a command"))
			case dash && len(command) == 0:
				return misuse(cmd, errors.New("expected a command after --"))
			case dash && c.output.wanted():
				return misuse(cmd, errors.New("--output cannot go with a command, because stdout is the command's"))
			}
			return expect("POOL")(cmd, own)
		},
		ValidArgsFunction: func(
			cmd *cobra.Command, args []string, typed string,
		) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return p.names(poolNames)(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			own, command := splitAtDash(cmd, args)
			if len(command) > 0 && !cmd.Flags().Changed("lease") {
				c.lease = defaultLease
			}
			err := c.run(cmd.Context(), bareName(own[0], "pool"), command)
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
		"How long a command that was told to stop has before it is killed; less if the lease would end first")
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func (c *claimCommand) run(ctx context.Context, pool string, command []string) error {
	wanted, err := c.claim(pool)
	if err != nil {
		return err
	}
	if c.timeout < 0 || c.grace < 0 {
		return errors.New("--timeout and --grace-period cannot be negative")
	}
	var job *child
	if len(command) > 0 {
		// A mistyped command should not cost a wait in the queue, and a member that needs cleaning.
		if job, err = newChild(command, c.grace, c.err); err != nil {
			return err
		}
	}
	berth, err := c.connect(ctx)
	if err != nil {
		return err
	}
	wanted.Namespace = berth.namespace

	// From here on nothing but SIGKILL may end the program before it has released the claim.
	c.signals = make(chan os.Signal, 4)
	catch(c.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	catch(c.interrupts, os.Interrupt)
	catch(make(chan os.Signal, 1), syscall.SIGPIPE)
	claim, err := c.acquire(ctx, berth, wanted)
	if err != nil {
		return err
	}
	if job != nil {
		return c.hold(ctx, berth, claim, job)
	}
	if err := c.describe(claim); err != nil {
		// Nobody has learned the claim's name, so nobody would release it.
		return errors.Join(err, berth.scheduling.Release(ctx, claim))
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

func (c *claimCommand) acquire(
	ctx context.Context, berth *connection, wanted *v1alpha1.Claim,
) (*v1alpha1.Claim, error) {
	pool := wanted.Spec.Pool
	waiting, cancel := context.WithCancelCause(ctx)
	if c.timeout > 0 {
		defer time.AfterFunc(c.timeout, func() { cancel(fmt.Errorf("gave up on pool %q after %v", pool, c.timeout)) }).Stop()
	}
	caught := make(chan os.Signal, 1)
	go func() {
		defer close(caught)
		select {
		case s := <-c.signals:
			caught <- s
			cancel(fmt.Errorf("gave up on pool %q: %v", pool, s))
		case <-waiting.Done():
		}
	}()
	progress := c.err.startProgress(fmt.Sprintf("claiming from pool %q", pool))
	claim, err := c.queue(waiting, berth, wanted, progress, cancel)
	progress.stop()
	cancel(nil)

	if s := <-caught; s != nil {
		if err == nil {
			err = berth.scheduling.Release(ctx, claim)
		}
		return nil, &exitError{code: signalCode(s), err: err}
	}
	if refusal, ok := errors.AsType[*scheduling.Refusal](err); ok && refusal.Has(v1alpha1.CauseNoMemberAvailable) {
		return nil, fmt.Errorf("%s: %s; --wait queues for one", v1alpha1.CauseNoMemberAvailable, refusal.Causes[0].Message)
	}
	return claim, err
}

// queue claims again if the server is away for so long that the waiting claim's lease runs out.
func (c *claimCommand) queue(
	ctx context.Context, berth *connection, wanted *v1alpha1.Claim, progress *progress, giveUp func(error),
) (*v1alpha1.Claim, error) {
	for {
		var queued *v1alpha1.Claim
		claim, err := berth.scheduling.Acquire(ctx, wanted,
			scheduling.AcquireOptions{Ready: c.ready, Waiting: func(claim *v1alpha1.Claim) {
				queued = claim
				progress.update("waiting: "+waitingFor(claim), "")
				if claim.Status.Phase == v1alpha1.ClaimPending && !c.wait {
					giveUp(fmt.Errorf("no member yet: %s; --wait waits for one", waitingFor(claim)))
				}
			}})
		if _, lapsed := errors.AsType[*scheduling.LeaseError](err); !lapsed || !c.wait || queued == nil {
			return claim, err
		}
		progress.update("waiting: the lease ran out; claiming again once the server answers", "")
		// The old claim may have the name that the next one needs.
		if wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			err = berth.scheduling.Release(ctx, queued)
			return !errors.Is(err, scheduling.ErrOutcomeUnknown), nil
		}) != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

func waitingFor(claim *v1alpha1.Claim) string {
	if ready := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionReady); ready != nil &&
		claim.Status.Member != "" {
		return fmt.Sprintf("member %q is not Running yet (%s)", claim.Status.Member, ready.Reason)
	}
	if assigned := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionAssigned); assigned != nil {
		return assigned.Message
	}
	return "the claim is " + string(claim.Status.Phase)
}

func (c *claimCommand) hold(ctx context.Context, berth *connection, claim *v1alpha1.Claim, job *child) error {
	c.err.line(boundLine(claim))
	ran, code := false, 0
	var releasing *progress
	err := berth.scheduling.Hold(ctx, claim, func(ctx context.Context) error {
		ran, code = true, job.run(ctx, environment(os.Environ(), claim), c.signals)
		releasing = c.err.startProgress(fmt.Sprintf("releasing claim %q", claim.Name))
		return nil
	})
	if releasing != nil {
		releasing.stop()
	}
	switch {
	case !ran || errors.Is(err, scheduling.ErrClaimLost):
		return err
	case err != nil:
		c.err.lines(fmt.Sprintf("Warning: %v\nTo try again: kubectl berth release -n %s %s", err,
			claim.Namespace, claim.Name))
	default:
		c.err.line(releasedLine(claim))
	}
	return &exitError{code: code}
}

func boundLine(claim *v1alpha1.Claim) string {
	return fmt.Sprintf("claim %q holds member %q", claim.Name, claim.Status.Member)
}

func (c *claimCommand) describe(claim *v1alpha1.Claim) error {
	if c.output.wanted() {
		return c.output.print(claim)
	}
	c.out.line(boundLine(claim))
	for _, key := range slices.Sorted(maps.Keys(claim.Status.Details)) {
		c.out.linef("  %s: %s", key, claim.Status.Details[key])
	}
	c.out.linef("  fencing token: %d", claim.Status.FencingToken)
	if at := claim.Status.ExpiresAt; at != nil {
		c.out.line("  expires: " + at.UTC().Format(time.RFC3339))
	}
	c.err.linef("To give it back: kubectl berth release -n %s %s", claim.Namespace, claim.Name)
	return nil
}
