package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/upgrade"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// poolDelay gathers a burst of changes into one write of the pool's status.
const poolDelay = 50 * time.Millisecond

// observe queues each object whose rule may now have something to do.
func (l *Loops) observe(w *world.World, change world.Edit) {
	if upgrade.Needs(change.New) {
		l.add(w, change.Key)
	}
	switch change.Key.Resource {
	case world.Hosts:
		l.hostChanged(w, versions[api.Host](change))
	case world.Pods:
		l.podChanged(w, change.Key, versions[api.Pod](change))
	case world.Pools:
		l.poolChanged(w, change.Key, versions[api.Pool](change))
	case world.Members:
		l.memberChanged(w, change.Key, versions[api.Member](change))
	case world.Claims:
		l.claimChanged(w, change.Key, versions[api.Claim](change))
	case world.Secrets, world.ForeignVictims:
		l.add(w, change.Key)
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
	for pod := range w.PodsOn(change.new.Name) {
		l.add(w, world.KeyOf(pod))
	}
}

func (l *Loops) podChanged(w *world.World, key world.Key, pod pair[api.Pod]) {
	if old := pod.old; old != nil && old.Status.ClusterPod != nil && old.Status.ClusterPod.OtherVictims > 0 {
		l.add(w, world.EvictionsKey(old))
	}
	live := pod.new != nil && world.Live(pod.new)
	if live && host.Evicts(w.Host(pod.new.Spec.Host)) {
		l.add(w, key)
	}
	if pod.old != nil && world.Live(pod.old) && (!live || pod.new.UID != pod.old.UID) {
		for _, claim := range pod.old.Spec.Claims {
			l.add(w, world.ClaimKey(key.Namespace, claim))
		}
	}
}

// queuePool also queues the pools that share a waiting set with it: they keep members for the set only while this
// one could satisfy it.
func (l *Loops) queuePool(w *world.World, name string) {
	l.queue.AddAfter(job{world.PoolKey(name), name}, poolDelay)
	for partner := range pool.PartnersOf(w, name) {
		l.queue.AddAfter(job{world.PoolKey(partner), partner}, poolDelay)
	}
}

func (l *Loops) poolChanged(w *world.World, key world.Key, change pair[api.Pool]) {
	l.queuePool(w, key.Name)
	l.metrics.poolChanged(key.Name, change.new)
	differ := func(part func(*api.PoolSpec) api.PoolSpec) bool {
		return change.old == nil || change.new == nil ||
			!equality.Semantic.DeepEqual(part(&change.old.Spec), part(&change.new.Spec))
	}
	if differ(func(spec *api.PoolSpec) api.PoolSpec { return *spec }) {
		l.add(w, key)
	}
	if differ(readByClaims) {
		for claim := range pool.ClaimsOf(w, key.Name) {
			l.add(w, claim)
		}
	}
	if differ(readByMembers) {
		for member := range pool.MembersOf(w, key.Name) {
			l.add(w, world.MemberKey(member))
		}
	}
}

func readByClaims(spec *api.PoolSpec) api.PoolSpec {
	return api.PoolSpec{
		Namespaces: spec.Namespaces, BindingMode: spec.BindingMode, MaxLifetime: spec.MaxLifetime,
		MaxPerNamespace: spec.MaxPerNamespace, MaxByNamespace: spec.MaxByNamespace, DeleteClaimsAfter: spec.DeleteClaimsAfter,
	}
}

func readByMembers(spec *api.PoolSpec) api.PoolSpec {
	return api.PoolSpec{
		Timeouts: spec.Timeouts, DeleteBrokenAfter: spec.DeleteBrokenAfter,
		Template: api.MemberTemplate{Finalizers: spec.Template.Finalizers},
	}
}

func (l *Loops) memberChanged(w *world.World, key world.Key, member pair[api.Member]) {
	l.add(w, key)
	if member.old != nil && (member.new == nil || member.new.UID != member.old.UID) {
		l.add(w, world.SecretsKey(key.Name))
	}
	member.each(func(m *api.Member) {
		l.queuePool(w, m.Spec.Pool)
		if ref := m.Status.ClaimRef; ref != nil {
			l.add(w, world.ClaimKey(ref.Namespace, ref.Name))
		}
	})
	if member.old != nil && member.new != nil && pool.Awaited(w, member.new) {
		l.add(w, world.PoolKey(member.new.Spec.Pool))
	}
}

func (l *Loops) claimChanged(w *world.World, key world.Key, claim pair[api.Claim]) {
	l.add(w, key)
	l.metrics.claimChanged(claim)
	claim.each(func(c *api.Claim) {
		l.queuePool(w, c.Spec.Pool)
		for _, stranded := range pool.Stranded(w, c) {
			l.add(w, stranded)
		}
	})
	if claim.old != nil && (claim.new == nil || claim.new.UID != claim.old.UID) {
		for member := range pool.HoldersOf(w, claim.old.UID) {
			l.add(w, world.MemberKey(member))
		}
	}
}
