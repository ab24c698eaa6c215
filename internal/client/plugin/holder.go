package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (p *plugin) findClaim(ctx context.Context, name string) (*connection, *v1alpha1.Claim, error) {
	c, err := p.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	claim, err := c.Claims(c.namespace).Get(ctx, bareName(name, "claim"), metav1.GetOptions{})
	return c, claim, err
}

func (p *plugin) reportCommand() *cobra.Command {
	var broken string
	cmd := &cobra.Command{
		Use:               "report CLAIM --broken MESSAGE",
		Short:             "Say that a claim's member is bad, so that it turns Broken when the claim ends",
		Example:           `  kubectl berth report "$BERTH_CLAIM" --broken "the screen stays dark"`,
		Args:              expect("CLAIM"),
		ValidArgsFunction: inTurn(p.names(claimNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if broken == "" {
				return misuse(cmd, errors.New("expected --broken, with what is wrong"))
			}
			c, claim, err := p.findClaim(cmd.Context(), args[0])
			if err == nil {
				err = c.scheduling.Report(cmd.Context(), claim, broken)
			}
			if err == nil {
				p.out.linef("member %q will be Broken when claim %q ends", claim.Status.Member, claim.Name)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&broken, "broken", "", "What is wrong with the member, as a `MESSAGE` for its owner")
	return cmd
}

func (p *plugin) extendCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "extend CLAIM DURATION",
		Short:             "Add to a claim's lifetime, up to its pool's maxLifetime",
		Long:              "Add to a claim's lifetime. A command that has already been told to stop is still stopped.",
		Example:           `  kubectl berth extend "$BERTH_CLAIM" 30m`,
		Args:              expect("CLAIM", "DURATION"),
		ValidArgsFunction: inTurn(p.names(claimNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			more, err := parseDuration(args[1])
			if err != nil {
				return misuse(cmd, fmt.Errorf("DURATION: %w", err))
			}
			return p.extend(cmd.Context(), args[0], more)
		},
	}
}

func (p *plugin) extend(ctx context.Context, name string, more time.Duration) error {
	c, claim, err := p.findClaim(ctx, name)
	if err != nil {
		return err
	}
	if claim.Spec.Lifetime == nil {
		return fmt.Errorf("claim %q has no spec.lifetime, so it already lasts as long as its pool allows", claim.Name)
	}
	lifetime := claim.Spec.Lifetime.Duration + more
	if isStopping(claim) {
		p.err.line("Warning: the end is so near that a command which holds the claim has been told to stop, and will")
	}
	if claim, err = c.scheduling.SetLifetime(ctx, claim, lifetime); err != nil {
		return err
	}
	line := fmt.Sprintf("claim %q has a lifetime of %v", claim.Name, lifetime)
	if bound := claim.Status.BoundTime; bound != nil {
		line += ", until " + bound.Add(lifetime).UTC().Format(time.RFC3339)
	}
	p.out.line(line)
	return nil
}

// isStopping reports whether the time has come at which Hold tells a holder that its lifetime is nearly up.
func isStopping(claim *v1alpha1.Claim) bool {
	end, grace := claim.Status.GracefulEndTime, time.Duration(claim.Spec.TerminationGracePeriodSeconds)*time.Second
	return end != nil && time.Until(end.Time) <= min(grace, claim.Spec.Lifetime.Duration/2)
}
