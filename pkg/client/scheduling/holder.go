package scheduling

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Secrets returns those of the member that this very claim holds. Only the user who created the claim may ask.
func (c *Client) Secrets(ctx context.Context, claim *v1alpha1.Claim) (map[string]string, error) {
	var reply *v1alpha1.MemberSecrets
	err := retry(ctx, func(ctx context.Context) (err error) {
		reply, err = c.api.Claims(claim.Namespace).GetSecrets(ctx, claim.Name, metav1.GetOptions{})
		return err
	})
	switch {
	case decided(err):
		return nil, fmt.Errorf("%w %q: %w", ErrClaimLost, claim.Name, err)
	case err != nil:
		return nil, err
	case reply.UID != claim.UID:
		return nil, lost(claim, "it was deleted")
	}
	return reply.Data, nil
}

// Report says what is wrong with the member that this very claim holds. The member turns Broken when the claim ends.
func (c *Client) Report(ctx context.Context, claim *v1alpha1.Claim, broken string) error {
	report := &v1alpha1.ClaimReport{Preconditions: metav1.NewUIDPreconditions(string(claim.UID)), Broken: broken}
	return asRefusal(retry(ctx, func(ctx context.Context) error {
		_, err := c.api.Claims(claim.Namespace).Report(ctx, claim.Name, report, metav1.CreateOptions{})
		return err
	}))
}

// SetLifetime changes how long this very claim may keep its member, counted from its binding. Hold follows the change.
func (c *Client) SetLifetime(
	ctx context.Context, claim *v1alpha1.Claim, lifetime time.Duration,
) (changed *v1alpha1.Claim, err error) {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"lifetime":%q}}`, claim.UID, lifetime)
	err = retry(ctx, func(ctx context.Context) (err error) {
		changed, err = c.api.Claims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, patch,
			metav1.PatchOptions{})
		return err
	})
	return changed, err
}
