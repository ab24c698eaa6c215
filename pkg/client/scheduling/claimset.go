package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// AcquireSet is Acquire for claims that get their members together or not at all. It returns them in the order of
// the entries, for HoldSet or Release. The set needs a namespace, and a name or a generateName. An entry that has
// neither is named after the set and its index, as in e2e-7-0.
func (c *Client) AcquireSet(
	ctx context.Context, set *v1alpha1.ClaimSet, options AcquireOptions,
) ([]*v1alpha1.Claim, error) {
	if err := errors.Join(checkName("metadata.namespace", set.Namespace),
		checkName("metadata.name", cmp.Or(set.Name, set.GenerateName))); err != nil {
		return nil, err
	}
	call := string(uuid.NewUUID())
	set = repeatable(set, call)
	var reply *v1alpha1.ClaimSet
	repeated, err := retryNoting(ctx, func(ctx context.Context) (err error) {
		reply, err = c.api.ClaimSets(set.Namespace).Create(ctx, set, metav1.CreateOptions{})
		return err
	})
	if errors.Is(err, ErrOutcomeUnknown) || repeated && apierrors.IsAlreadyExists(err) {
		_ = forEach(claimsOf(set), func(_ int, sent *v1alpha1.Claim) error { c.withdraw(ctx, sent); return nil })
	}
	if err != nil {
		return nil, asRefusal(err)
	}
	claims := claimsOf(reply)
	// The server answers a user who sends a set again with the stored claims, which may be another job's.
	if claims[0].Annotations[callAnnotation] != call {
		return nil, apierrors.NewAlreadyExists(v1alpha1.Resource("claims"), claims[0].Name)
	}
	return c.await(ctx, claims, repeated, options)
}

// repeatable fixes the names that the server would make up anew for each attempt, and marks the claims as one call's.
func repeatable(set *v1alpha1.ClaimSet, call string) *v1alpha1.ClaimSet {
	set = set.DeepCopy()
	set.Name = cmp.Or(set.Name, set.GenerateName+rand.String(8))
	for i := range set.Claims {
		entry := &set.Claims[i].ObjectMeta
		if entry.GenerateName != "" {
			entry.Name = cmp.Or(entry.Name, entry.GenerateName+rand.String(8))
		}
		entry.Name = cmp.Or(entry.Name, fmt.Sprintf("%s-%d", set.Name, i))
		metav1.SetMetaDataAnnotation(entry, callAnnotation, call)
	}
	return set
}

func claimsOf(set *v1alpha1.ClaimSet) []*v1alpha1.Claim {
	claims := make([]*v1alpha1.Claim, len(set.Claims))
	for i, entry := range set.Claims {
		claims[i] = &v1alpha1.Claim{ObjectMeta: entry.ObjectMeta, Spec: entry.Spec, Status: entry.Status}
		claims[i].Namespace = set.Namespace
	}
	return claims
}
