package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

type cordonCommand struct {
	*plugin
	output        *output
	verb          string
	unschedulable bool
}

func (p *plugin) cordonCommand(unschedulable bool) *cobra.Command {
	c := &cordonCommand{plugin: p, verb: "uncordon", unschedulable: unschedulable}
	short := "Let claims have cordoned members again"
	if unschedulable {
		c.verb, short = "cordon", "Keep members from every new claim that does not name them; their holders keep them"
	}
	cmd := &cobra.Command{
		Use:     c.verb + " MEMBER...",
		Short:   short,
		Example: "  kubectl berth " + c.verb + " phone-3",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return misuse(cmd, errors.New("expected the name of a member"))
			}
			return nil
		},
		ValidArgsFunction: p.names(memberNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.output = p.addOutput(cmd)
	return cmd
}

// run goes on after a failure, as kubectl does.
func (c *cordonCommand) run(ctx context.Context, names []string) error {
	berth, err := c.connect(ctx)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, c.unschedulable)
	var changed []runtime.Object
	var failures []error
	for _, name := range names {
		member, err := berth.Members().Patch(ctx, bareName(name, "member"), types.MergePatchType, patch,
			metav1.PatchOptions{})
		switch {
		case err != nil:
			failures = append(failures, err)
		case c.output.wanted():
			changed = append(changed, member)
		case member.Status.ClaimRef != nil:
			ref := member.Status.ClaimRef
			c.out.linef("member %q %sed; claim %s/%s holds it", member.Name, c.verb, ref.Namespace, ref.Name)
		default:
			c.out.linef("member %q %sed", member.Name, c.verb)
		}
	}
	return errors.Join(append(failures, c.output.printAsked(len(names), changed))...)
}
