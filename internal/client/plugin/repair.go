package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"berth.dev/berth/internal/client/plugin/tend"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (p *plugin) repairCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "repair MEMBER...",
		Short: "Put Broken members back into service",
		Long: `Give each Broken member the state that its pool's worker will act on: Installing if it broke before its
install had ended, and otherwise Dirty. One that has had a holder is cleaned before it is installed.
In a pool that does not clean its members, it is Running at once.
A cordon stays in place.`,
		Example: `  kubectl berth repair phone-3`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return misuse(cmd, errors.New("expected the name of a member"))
			}
			return nil
		},
		ValidArgsFunction: p.names(memberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := p.connect(cmd.Context())
			if err != nil {
				return err
			}
			var failures []error
			for _, name := range args {
				failures = append(failures, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
					return p.repair(cmd.Context(), c, bareName(name, "member"))
				}))
			}
			return errors.Join(failures...)
		},
	}
}

func (p *plugin) repair(ctx context.Context, c *connection, name string) error {
	member, err := c.Members().Get(ctx, name, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case member.Status.State != v1alpha1.MemberBroken:
		return fmt.Errorf("member %q is %s, not Broken", name, member.Status.State)
	case member.DeletionTimestamp != nil:
		return fmt.Errorf("member %q is deleted, and its teardown is tried again by itself", name)
	case member.Status.ClaimRef != nil:
		return fmt.Errorf("member %q cannot be repaired while %s; drain it first", name, heldLine(member))
	}
	pool, err := c.Pools().Get(ctx, member.Spec.Pool, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, state := range wayBack(member, pool) {
		switch member.Status.State = state; {
		case state == v1alpha1.MemberRunning:
			member.Status.CleanedToken = member.Status.FencingToken
		case state == v1alpha1.MemberDirty && member.Status.Uninstalled:
			member.Status.Reason = v1alpha1.ReasonNotInstalled
		}
		if member, err = c.Members().UpdateStatus(ctx, member, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	p.out.linef("member %q is %s", name, member.Status.State)
	if member.Spec.Unschedulable {
		p.err.line("It is still cordoned. To let claims have it: kubectl berth uncordon " + name)
	}
	return nil
}

// wayBack lists the states to report in turn.
func wayBack(member *v1alpha1.Member, pool *v1alpha1.Pool) []v1alpha1.MemberState {
	status := &member.Status
	timedOut := status.Reason == v1alpha1.ReasonTimedOut
	cleans := pool.Spec.ReclaimPolicy == v1alpha1.ReclaimClean || status.Reason == tend.Clean.Failed()
	switch {
	case status.Uninstalled && cleans && len(status.History) > 0:
		return []v1alpha1.MemberState{v1alpha1.MemberDirty} // It has had a holder, and its cleaner has it installed.
	case status.Uninstalled, status.Reason == tend.Install.Failed(), status.ServerMade && len(status.History) == 0,
		timedOut && strings.Contains(status.Message, string(v1alpha1.MemberInstalling)):
		return []v1alpha1.MemberState{v1alpha1.MemberInstalling}
	case cleans:
		return []v1alpha1.MemberState{v1alpha1.MemberDirty}
	case timedOut: // The server lets it be Running only by way of another state.
		return []v1alpha1.MemberState{v1alpha1.MemberCleaning, v1alpha1.MemberRunning}
	}
	return []v1alpha1.MemberState{v1alpha1.MemberRunning}
}
