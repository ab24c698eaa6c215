package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type cordonVerb struct{ name, done, short string }

var (
	cordon   = cordonVerb{"cordon", "cordoned", "Keep members from new claims; their holders keep them"}
	uncordon = cordonVerb{"uncordon", "uncordoned", "Let claims have cordoned members again"}
	drain    = cordonVerb{"drain", "cordoned", "Cordon members, and wait until nobody holds them"}
)

const drainPoll = 500 * time.Millisecond

type cordonCommand struct {
	*plugin
	output           *output
	verb             cordonVerb
	selector, reason string
	timeout          time.Duration
}

func (p *plugin) cordonCommand(verb cordonVerb) *cobra.Command {
	c := &cordonCommand{plugin: p, verb: verb}
	cmd := &cobra.Command{
		Use:     verb.name + " MEMBER... | -l LABELS",
		Short:   verb.short,
		Example: fmt.Sprintf("  kubectl berth %s phone-3\n  kubectl berth %[1]s -l rack=2", verb.name),
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case (len(args) == 0) == (c.selector == ""):
				return misuse(cmd, errors.New("expected the name of a member, or else --selector"))
			case c.timeout < 0:
				return misuse(cmd, errors.New("--timeout cannot be negative"))
			}
			return nil
		},
		ValidArgsFunction: p.names(memberNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.output = p.addOutput(cmd)
	cmd.Flags().StringVarP(&c.selector, "selector", "l", "", "Take the members of any pool that have these `LABELS`")
	if verb != uncordon {
		cmd.Flags().StringVar(&c.reason, "reason", "",
			`Say why, in the annotation berth.dev/cordon-reason, for "top pools POOL" to show`)
	}
	if verb == drain {
		cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "Stop waiting after this long (default: never)")
	}
	return cmd
}

// patch leaves an earlier reason alone, unless there is a new one or the cordon ends.
func (c *cordonCommand) patch() []byte {
	annotations := map[string]*string{}
	if c.reason != "" {
		annotations[v1alpha1.CordonReasonAnnotation] = &c.reason
	} else if c.verb == uncordon {
		annotations[v1alpha1.CordonReasonAnnotation] = nil
	}
	encoded, _ := json.Marshal(annotations) // Strings always encode.
	return fmt.Appendf(nil, `{"metadata":{"annotations":%s},"spec":{"unschedulable":%t}}`, encoded, c.verb != uncordon)
}

// run goes on after a failure, as kubectl does.
func (c *cordonCommand) run(ctx context.Context, names []string) error {
	berth, err := c.connect(ctx)
	if err == nil && c.selector != "" {
		names, err = c.selected(ctx, berth)
	}
	if err != nil {
		return err
	}
	var changed []runtime.Object
	var failures []error
	for _, name := range names {
		member, err := berth.Members().Patch(ctx, bareName(name, "member"), types.MergePatchType, c.patch(),
			metav1.PatchOptions{})
		if err != nil {
			failures = append(failures, err)
			continue
		}
		switch changed = append(changed, member); {
		case c.output.wanted():
		case member.Status.ClaimRef != nil:
			c.out.linef("member %q %s; %s", member.Name, c.verb.done, heldLine(member))
		default:
			c.out.linef("member %q %s", member.Name, c.verb.done)
		}
	}
	if c.verb == drain {
		failures = append(failures, c.awaitFree(ctx, berth, changed))
	}
	if c.output.wanted() {
		failures = append(failures, c.output.printAsked(len(names), changed))
	}
	return errors.Join(failures...)
}

func heldLine(member *v1alpha1.Member) string {
	return fmt.Sprintf("claim %s/%s holds it", member.Status.ClaimRef.Namespace, member.Status.ClaimRef.Name)
}

func (c *cordonCommand) selected(ctx context.Context, berth *connection) (names []string, err error) {
	list, err := berth.Members().List(ctx, metav1.ListOptions{LabelSelector: c.selector})
	if err != nil {
		return nil, err
	}
	if len(list.Items) == 0 {
		return nil, fmt.Errorf("no member has the labels %q", c.selector)
	}
	for i := range list.Items {
		names = append(names, list.Items[i].Name)
	}
	return names, nil
}

// awaitFree replaces each member by its version without a holder. It outlasts a restart of the server.
func (c *cordonCommand) awaitFree(ctx context.Context, berth *connection, members []runtime.Object) error {
	if c.timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	for i, object := range members {
		member := object.(*v1alpha1.Member)
		progress := c.err.startProgress(fmt.Sprintf("waiting for the holder of member %q", member.Name))
		err := wait.PollUntilContextCancel(ctx, drainPoll, true, func(ctx context.Context) (bool, error) {
			latest, err := berth.Members().Get(ctx, member.Name, metav1.GetOptions{})
			switch {
			case apierrors.IsNotFound(err):
				return true, nil
			case err != nil && (restarting(err) || ctx.Err() != nil):
				return false, nil
			case err != nil:
				return false, err
			case !latest.Spec.Unschedulable:
				return false, errors.New("somebody has uncordoned it")
			}
			members[i] = latest
			return latest.Status.ClaimRef == nil, nil
		})
		if progress.stop(); wait.Interrupted(err) {
			err = fmt.Errorf("it is still held after %v, and stays cordoned", c.timeout)
		}
		if err != nil {
			return fmt.Errorf("member %q: %w", member.Name, err)
		}
		if !c.output.wanted() {
			c.out.linef("member %q drained", member.Name)
		}
	}
	return nil
}
