package assign

import "context"

// Quota is the cluster's ResourceQuotas on claims.
type Quota interface {
	// Limits reports whether a namespace may have a quota on claims.
	Limits(namespace string) bool
	// Charge counts new claims against the quotas, all of them or none. The name is for the error.
	Charge(ctx context.Context, namespace, name string, claims int, dryRun bool) error
}

// charge counts claims against their namespace's quota, once rehearse has said that they would be stored. Kubernetes
// gives nothing back for a create that fails, so each refusal and each retry would use the quota up for minutes.
func (c Creator) charge(
	ctx context.Context, namespace, name string, claims int, dryRun bool, rehearse func() (stores bool, err error),
) error {
	if c.Quota == nil || !c.Quota.Limits(namespace) {
		return nil
	}
	if stores, err := rehearse(); err != nil || !stores {
		return err
	}
	return c.Quota.Charge(ctx, namespace, name, claims, dryRun)
}
