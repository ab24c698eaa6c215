package pool

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// secretsOf leaves out those of an earlier member of the same name.
func secretsOf(tx *world.Tx, member *api.Member) map[string]string {
	stored := world.Read[*world.StoredSecrets](tx, world.SecretsKey(member.Name))
	if stored == nil || stored.UID != member.UID {
		return nil
	}
	return stored.Data
}

func secretsReply(through world.Object, data map[string]string) world.Answer[*api.MemberSecrets] {
	return world.Answer[*api.MemberSecrets]{Object: &api.MemberSecrets{
		ObjectMeta: metav1.ObjectMeta{Namespace: through.GetNamespace(), Name: through.GetName(), UID: through.GetUID()},
		Data:       data,
	}}
}

// MemberSecrets is for the member's owner.
func MemberSecrets(tx *world.Tx, name string) world.Answer[*api.MemberSecrets] {
	member := tx.Member(name)
	if member == nil {
		return world.Answer[*api.MemberSecrets]{Objection: world.NotFound}
	}
	return secretsReply(member, secretsOf(tx, member))
}

// ClaimSecrets gives the secrets of the member that a claim holds, to the user who created it. Another user of the
// namespace may have held the member before, even under the same name.
func ClaimSecrets(tx *world.Tx, key world.Key, user string) world.Answer[*api.MemberSecrets] {
	claim := tx.Claim(key)
	if claim != nil && claim.Status.RequestedBy != user {
		return world.Answer[*api.MemberSecrets]{Objection: world.NotHolder}
	}
	held := heldBy(tx, claim, metav1.Preconditions{})
	if held.Object == nil {
		return world.Answer[*api.MemberSecrets]{Objection: held.Objection, Causes: held.Causes}
	}
	return secretsReply(claim, secretsOf(tx, held.Object))
}

// SetSecrets merges a change into a member's secrets, unless validate finds fault with the result.
func SetSecrets(
	tx *world.Tx, change *api.MemberSecrets, validate func(map[string]string) field.ErrorList,
) (answer world.Answer[field.ErrorList]) {
	member := tx.Member(change.Name)
	if member == nil || change.UID != "" && change.UID != member.UID {
		answer.Objection = world.NotFound
		return answer
	}
	before, data := secretsOf(tx, member), map[string]string{}
	maps.Copy(data, before)
	maps.Copy(data, change.Data)
	for _, key := range change.Remove {
		delete(data, key)
	}
	next := &world.StoredSecrets{ObjectMeta: metav1.ObjectMeta{Name: member.Name, UID: member.UID}, Data: data}
	switch answer.Object = validate(data); {
	case len(answer.Object) > 0 || maps.Equal(before, data):
	case len(data) == 0:
		tx.Delete(next)
	default:
		tx.Put(next)
	}
	return answer
}

// syncSecrets deletes those that have outlived their member.
func syncSecrets(tx *world.Tx, name string) {
	stored, member := world.Read[*world.StoredSecrets](tx, world.SecretsKey(name)), tx.Member(name)
	if stored != nil && (member == nil || member.UID != stored.UID) {
		tx.Delete(stored)
	}
}
