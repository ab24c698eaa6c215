package assign

import (
	"context"

	"k8s.io/utils/keymutex"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Quota is the cluster's ResourceQuotas on claims.
type Quota interface {
	// Limits reports whether a namespace may have a quota on claims.
	Limits(namespace string) bool
	// Charge counts new claims against the quotas, all of them or none. The name is for the error.
	Charge(ctx context.Context, namespace, name string, claims int, dryRun bool) error
}

// charging has the claims of a namespace with a quota take turns, or all that race for one member would be charged.
var charging = keymutex.NewHashed(256)

// withinQuota has store create claims once they are counted against their namespace's quota. It rehearses first:
// Kubernetes gives nothing back for a create that fails, so each refusal or retry would use the quota up for minutes.
func (c Creator) withinQuota(
	ctx context.Context, name string, claims []*v1alpha1.Claim, dryRun bool,
	store func(dryRun bool) ([]*v1alpha1.Claim, error),
) ([]*v1alpha1.Claim, error) {
	namespace := claims[0].Namespace
	if c.Quota == nil || !c.Quota.Limits(namespace) {
		return store(dryRun)
	}
	charging.LockKey(namespace)
	defer func() { _ = charging.UnlockKey(namespace) }()
	// A set that is sent again finds its claims.
	if rehearsed, err := store(true); err != nil || rehearsed[0].UID != claims[0].UID {
		return rehearsed, err
	}
	if err := c.Quota.Charge(ctx, namespace, name, len(claims), dryRun); err != nil {
		return nil, err
	}
	return store(dryRun)
}
