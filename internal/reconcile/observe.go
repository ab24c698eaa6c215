package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/fit/host"
	"berth.dev/berth/internal/pool"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// poolDelay gathers a burst of changes into one write of the pool's status.
const poolDelay = 50 * time.Millisecond

// observe queues each object whose rule may now have something to do.
func (l *Loops) observe(w *world.World, change world.Edit) {
	switch change.Key.Resource {
	case world.Hosts:
		l.hostChanged(w, versions[api.Host](change))
	case world.Pods:
		l.podChanged(w, change.Key, versions[api.Pod](change))
	case world.Pools:
		l.poolChanged(w, change.Key, versions[api.Pool](change))
	case world.Members:
		l.memberChanged(change.Key, versions[api.Member](change))
	case world.Claims:
		l.claimChanged(w, change.Key, versions[api.Claim](change))
	}
}

// pair is an object before and after a change. Either may be nil.
type pair[T any] struct{ old, new *T }

func versions[T any, P interface {
	*T
	world.Object
}](change world.Edit) pair[T] {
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

func (l *Loops) hostChanged(w *world.World, change pair[api.Host]) {
	if !host.Evicts(change.new) ||
		change.old != nil && equality.Semantic.DeepEqual(change.old.Spec.Taints, change.new.Spec.Taints) {
		return
	}
	for key := range w.PodsOn(change.new.Name) {
		l.queue.Add(key)
	}
}

func (l *Loops) podChanged(w *world.World, key world.Key, pod pair[api.Pod]) {
	live := pod.new != nil && world.Live(pod.new)
	if live && host.Evicts(w.Host(pod.new.Spec.Host)) {
		l.queue.Add(key)
	}
	if pod.old != nil && world.Live(pod.old) && (!live || pod.new.UID != pod.old.UID) {
		for _, claim := range pod.old.Spec.Claims {
			l.queue.Add(world.ClaimKey(key.Namespace, claim))
		}
	}
}

func (l *Loops) poolChanged(w *world.World, key world.Key, change pair[api.Pool]) {
	if change.old != nil && change.new != nil && equality.Semantic.DeepEqual(change.old.Spec, change.new.Spec) {
		l.queue.AddAfter(key, poolDelay)
		return
	}
	l.queue.Add(key)
	for claim := range pool.ClaimsOf(w, key.Name) {
		l.queue.Add(claim)
	}
}

func (l *Loops) memberChanged(key world.Key, member pair[api.Member]) {
	l.queue.Add(key)
	member.each(func(m *api.Member) {
		l.queue.AddAfter(world.PoolKey(m.Spec.Pool), poolDelay)
		if ref := m.Status.ClaimRef; ref != nil {
			l.queue.Add(world.ClaimKey(ref.Namespace, ref.Name))
		}
	})
}

func (l *Loops) claimChanged(w *world.World, key world.Key, claim pair[api.Claim]) {
	l.queue.Add(key)
	claim.each(func(c *api.Claim) { l.queue.AddAfter(world.PoolKey(c.Spec.Pool), poolDelay) })
	if claim.old != nil && (claim.new == nil || claim.new.UID != claim.old.UID) {
		for member := range pool.HoldersOf(w, claim.old.UID) {
			l.queue.Add(world.MemberKey(member))
		}
	}
}
