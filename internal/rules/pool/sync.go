package pool

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Sync does the next thing that a pool, a member or a claim calls for, if anything. Each edit may call for more.
// It returns when it must run again even if nothing changes, or the zero time for never.
func Sync(tx *world.Tx, key world.Key) time.Time {
	switch key.Resource {
	case world.Members:
		return syncMember(tx, key.Name)
	case world.Claims:
		return syncClaim(tx, key)
	case world.Pools:
		return syncPool(tx, key.Name)
	case world.Secrets:
		syncSecrets(tx, key.Name)
	}
	return time.Time{}
}

// ShowFailure puts the error from an attempt to reconcile a claim or a pool on it, unless it is there already.
func ShowFailure(tx *world.Tx, key world.Key, message string) {
	shown := func(conditions *[]metav1.Condition, lastSync **metav1.Time) bool {
		before := *conditions
		tx.ShowSynced(conditions, &world.Problem{Reason: "ReconcileError", Message: message})
		*lastSync = tx.Stamp()
		return !slices.Equal(before, *conditions)
	}
	switch obj := world.Read[world.Object](tx, key).(type) {
	case *api.Claim:
		if next := *obj; shown(&next.Status.Conditions, &next.Status.LastSyncTime) {
			tx.Put(&next)
		}
	case *api.Pool:
		if next := *obj; shown(&next.Status.Conditions, &next.Status.LastSyncTime) {
			tx.Put(&next)
		}
	}
}
