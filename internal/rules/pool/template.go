package pool

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/rand"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func templateHash(pool *api.Pool) string {
	text, _ := json.Marshal(&pool.Spec.Template) // The type always encodes.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// outdated reports whether the server made a member from another template than the pool's.
// A member that has no hash is outdated if it lacks something that the template has.
func (x *poolIndex) outdated(member *api.Member) bool {
	if x.pool == nil || !member.Status.ServerMade {
		return false
	}
	if member.Status.TemplateHash != "" {
		return member.Status.TemplateHash != x.hash
	}
	t := &x.pool.Spec.Template
	return !includes(member.Labels, t.Labels) || !includes(member.Annotations, t.Annotations) ||
		!includes(member.Spec.Capacity, t.Capacity) ||
		slices.ContainsFunc(t.Finalizers, func(f string) bool { return !slices.Contains(member.Finalizers, f) })
}

func includes[M ~map[K]V, K comparable, V any](all, some M) bool {
	return equality.Semantic.DeepEqual(all, world.Merged(all, some))
}

// withFinalizers is a member with those of its pool's template, or the member itself if it lacks none. Once berth has
// let a member go, it is being torn down, and a finalizer that is missing has been dealt with.
func withFinalizers(tx *world.Tx, member *api.Member) *api.Member {
	pool := tx.Pool(member.Spec.Pool)
	if pool == nil || member.DeletionTimestamp != nil && !slices.Contains(member.Finalizers, api.Finalizer) {
		return member
	}
	missing := slices.DeleteFunc(slices.Clone(pool.Spec.Template.Finalizers),
		func(f string) bool { return slices.Contains(member.Finalizers, f) })
	if len(missing) == 0 {
		return member
	}
	next := *member
	next.Finalizers = slices.Concat(member.Finalizers, missing)
	return &next
}

// replaces reports whether a pool makes new members in place of outdated ones.
func replaces(pool *api.Pool) bool {
	return pool.Spec.Rollout == api.RolloutReplace && (pool.Spec.Size != nil || pool.Spec.Provisioning)
}

// provisions reports whether the pool would make a member to order for a claim. That has the claim's requests, for each
// resource that the template lacks.
func (x *poolIndex) provisions(w *want) bool {
	template := &x.pool.Spec.Template
	tooSmall := func(a amount) bool {
		capacity, fixed := template.Capacity[a.name]
		return fixed && a.quantity.Cmp(capacity) > 0
	}
	return x.pool.Spec.Provisioning && x.pool.DeletionTimestamp == nil && w.member == "" &&
		w.preference(template.Labels) >= 0 && !slices.ContainsFunc(w.least, tooSmall)
}

// provisioned is a new member for one claim, pinned to a host.
func provisioned(tx *world.Tx, pool *api.Pool, claim *api.Claim, host string) *api.Member {
	member := fromTemplate(tx, pool)
	member.Spec.Host, member.Spec.Capacity = host, world.Merged(claim.Spec.Requests, pool.Spec.Template.Capacity)
	return member
}

func fromTemplate(tx *world.Tx, pool *api.Pool) *api.Member {
	var name string
	for name == "" || tx.Member(name) != nil {
		name = world.WithSuffix(pool.Name, rand.String(8))
	}
	template := &pool.Spec.Template
	member := &api.Member{
		ObjectMeta: world.NewMeta(tx, name),
		Spec:       api.MemberSpec{Pool: pool.Name, Capacity: template.Capacity, InitialState: api.MemberInstalling},
		Status: api.MemberStatus{
			State: api.MemberInstalling, StateTime: tx.MicroStamp(), Sequence: tx.Sequence(), ServerMade: true,
			TemplateHash: indexOf(tx.World, pool.Name).hash,
		},
	}
	member.Labels, member.Annotations = template.Labels, template.Annotations
	member.Finalizers = append(member.Finalizers, template.Finalizers...)
	return member
}
