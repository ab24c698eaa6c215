package assign

import (
	"context"

	"k8s.io/apiserver/pkg/warning"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
)

// Deletions takes berth's finalizer off before a delete is answered, so that the caller's next
// request finds the name and the member free.
type Deletions struct{ Ledger *ledger.Ledger }

// Finish warns the caller if the object has to stay.
// It cannot fail: the deletion is stored, and the loops see it through.
func (d Deletions) Finish(ctx context.Context, resource, namespace, name string) {
	key := world.Key{Resource: resource, Namespace: namespace, Name: name}
	var lane string
	if resource == world.Pools {
		lane = name
	}
	stays, err := ledger.Decide(ctx, d.Ledger, ledger.Options{Lane: lane}, func(tx *world.Tx) string {
		return pool.FinishDeletion(tx, key)
	})
	if err != nil {
		klog.V(2).InfoS("Left a deletion to the loops", "key", key, "reason", err)
	}
	if stays != "" {
		warning.AddWarning(ctx, "", name+": "+stays)
	}
}
