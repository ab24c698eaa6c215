package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type releaseCommand struct {
	*plugin
	output         *output
	ignoreNotFound bool
}

func (p *plugin) releaseCommand() *cobra.Command {
	r := &releaseCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "release CLAIM...",
		Short: "Give back the members that claims hold",
		Long: `Delete claims, and so give their members back to the pool.

A claim that a live pod uses keeps its member until that pod ends, and one that "kubectl berth claim"
holds for a command until that command has been stopped.`,
		Example: `  kubectl berth release job-7`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return misuse(cmd, errors.New("expected the name of a claim"))
			}
			return nil
		},
		ValidArgsFunction: p.names(claimNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args) },
	}
	r.output = p.addOutput(cmd)
	cmd.Flags().BoolVar(&r.ignoreNotFound, "ignore-not-found", false, "Count a claim that does not exist as released")
	return cmd
}

// run goes on after a failure, so that one bad name does not leave the other members held.
func (r *releaseCommand) run(ctx context.Context, names []string) error {
	c, err := r.connect(ctx)
	if err != nil {
		return err
	}
	var released []runtime.Object
	var failures []error
	for _, name := range names {
		claim, err := r.release(ctx, c, bareName(name, "claim"))
		switch {
		case r.ignoreNotFound && apierrors.IsNotFound(err):
		case err != nil:
			failures = append(failures, err)
		case r.output.wanted():
			released = append(released, claim)
		default:
			r.out.line(releasedLine(claim))
			if grace := claim.Spec.TerminationGracePeriodSeconds; grace > 0 && claim.Status.Phase == v1alpha1.ClaimBound {
				r.err.linef("The member moves on once its holder has stopped: in %ds at most, or when its lease ends if the "+
					"holder cannot be reached", grace)
			}
		}
	}
	return errors.Join(append(failures, r.output.printAsked(len(names), released))...)
}

func (r *releaseCommand) release(ctx context.Context, c *connection, name string) (*v1alpha1.Claim, error) {
	defer r.err.startProgress(fmt.Sprintf("releasing claim %q", name)).stop()
	claim, err := c.Claims(c.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return claim, c.scheduling.Revoke(ctx, claim)
}

func releasedLine(claim *v1alpha1.Claim) string {
	if claim.Status.Phase != v1alpha1.ClaimBound {
		return fmt.Sprintf("claim %q released; it held no member", claim.Name)
	}
	return fmt.Sprintf("claim %q released; it held member %q", claim.Name, claim.Status.Member)
}
