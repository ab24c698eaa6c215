package stored

import (
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

func pools() *kind[*v1alpha1.Pool] {
	return &kind[*v1alpha1.Pool]{
		name: "Pool", plural: "pools", singular: "pool", short: "bpool", protected: true,
		newObject:      func() *v1alpha1.Pool { return &v1alpha1.Pool{} },
		newList:        func() runtime.Object { return &v1alpha1.PoolList{} },
		columns:        poolColumns,
		copySpec:       func(to, from *v1alpha1.Pool) { to.Spec = from.Spec },
		copyStatus:     func(to, from *v1alpha1.Pool) { to.Status = from.Status },
		keepAssignment: func(_ *keeper, _, _ *v1alpha1.Pool) {},
		keepStatus:     keepPoolStatus,
		validate:       validation.Pool,
	}
}

func keepPoolStatus(k *keeper, pool, old *v1alpha1.Pool) {
	status, before := &pool.Status, &old.Status
	keep(k, "ready", &status.Ready, before.Ready)
	keep(k, "installing", &status.Installing, before.Installing)
	keep(k, "claimed", &status.Claimed, before.Claimed)
	keep(k, "waiting", &status.Waiting, before.Waiting)
	keep(k, "broken", &status.Broken, before.Broken)
	keep(k, "members", &status.Members, before.Members)
	keep(k, "backoff", &status.Backoff, before.Backoff)
	keep(k, "lastSyncTime", &status.LastSyncTime, before.LastSyncTime)
	k.keepConditions(&status.Conditions, before.Conditions, v1alpha1.ConditionSynced, v1alpha1.ConditionStalled)
}
