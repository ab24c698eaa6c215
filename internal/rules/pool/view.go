package pool

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Views has one for each pool that is open to a namespace, or for that of one name. An empty namespace stands for any.
// They and their members are in no order, and share their labels with the world.
func Views(tx *world.Tx, namespace, name string) (views []api.PoolView) {
	for _, x := range Constraint.In(tx.World).byName {
		pool := x.pool
		if pool == nil || name != "" && name != pool.Name || namespace != "" && !open(pool, namespace) {
			continue
		}
		view := api.PoolView{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: pool.Name, Labels: pool.Labels, CreationTimestamp: pool.CreationTimestamp,
			},
			MaxLifetime: pool.Spec.MaxLifetime, Ready: x.ready(), Waiting: int32(x.waiting.Len()),
		}
		if limit, field := limitOf(pool, namespace); field != "" {
			view.Limit = new(int32(limit))
		}
		for _, e := range x.members {
			m := e.member
			view.Members = append(view.Members, api.MemberView{
				Name: m.Name, Labels: m.Labels, State: m.Status.State, Claimed: m.Status.ClaimRef != nil,
				Unschedulable: m.Spec.Unschedulable || m.DeletionTimestamp != nil,
			})
		}
		views = append(views, view)
	}
	return views
}
