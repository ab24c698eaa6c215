package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/fit"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// poolDelay gathers a burst of changes into one write of the pool's status.
const poolDelay = 50 * time.Millisecond

// observe queues each object whose rule may now have something to do.
func (l *Loops) observe(world *fit.World, change fit.Edit) {
	switch change.Key.Resource {
	case fit.Hosts:
		l.hostChanged(world, versions[api.Host](change))
	case fit.Pods:
		l.podChanged(world, change.Key, versions[api.Pod](change))
	case fit.Pools:
		l.poolChanged(world, change.Key, versions[api.Pool](change))
	case fit.Members:
		l.memberChanged(change.Key, versions[api.Member](change))
	case fit.Claims:
		l.claimChanged(world, change.Key, versions[api.Claim](change))
	}
}

// pair is an object before and after a change. Either may be nil.
type pair[T any] struct{ old, new *T }

func versions[T any, P interface {
	*T
	fit.Object
}](change fit.Edit) pair[T] {
	old, _ := change.Old.(P)
	current, _ := change.New.(P)
	return pair[T]{old, current}
}

func (p pair[T]) each(visit func(*T)) {
	for _, version := range [...]*T{p.old, p.new} {
		if version != nil {
			visit(version)
		}
	}
}

func (l *Loops) hostChanged(world *fit.World, host pair[api.Host]) {
	if !fit.Evicts(host.new) ||
		host.old != nil && equality.Semantic.DeepEqual(host.old.Spec.Taints, host.new.Spec.Taints) {
		return
	}
	for key := range world.PodsOn(host.new.Name) {
		l.queue.Add(key)
	}
}

func (l *Loops) podChanged(world *fit.World, key fit.Key, pod pair[api.Pod]) {
	live := pod.new != nil && fit.Live(pod.new)
	if live && fit.Evicts(world.Host(pod.new.Spec.Host)) {
		l.queue.Add(key)
	}
	if pod.old != nil && fit.Live(pod.old) && (!live || pod.new.UID != pod.old.UID) {
		for _, claim := range pod.old.Spec.Claims {
			l.queue.Add(fit.ClaimKey(key.Namespace, claim))
		}
	}
}

func (l *Loops) poolChanged(world *fit.World, key fit.Key, pool pair[api.Pool]) {
	if pool.old != nil && pool.new != nil && equality.Semantic.DeepEqual(pool.old.Spec, pool.new.Spec) {
		l.queue.AddAfter(key, poolDelay)
		return
	}
	l.queue.Add(key)
	for claim := range world.ClaimsOf(key.Name) {
		l.queue.Add(claim)
	}
}

func (l *Loops) memberChanged(key fit.Key, member pair[api.Member]) {
	l.queue.Add(key)
	member.each(func(m *api.Member) {
		l.queue.AddAfter(fit.PoolKey(m.Spec.Pool), poolDelay)
		if ref := m.Status.ClaimRef; ref != nil {
			l.queue.Add(fit.ClaimKey(ref.Namespace, ref.Name))
		}
	})
}

func (l *Loops) claimChanged(world *fit.World, key fit.Key, claim pair[api.Claim]) {
	l.queue.Add(key)
	claim.each(func(c *api.Claim) { l.queue.AddAfter(fit.PoolKey(c.Spec.Pool), poolDelay) })
	if claim.old != nil && (claim.new == nil || claim.new.UID != claim.old.UID) {
		for member := range world.HoldersOf(claim.old.UID) {
			l.queue.Add(fit.MemberKey(member))
		}
	}
}
