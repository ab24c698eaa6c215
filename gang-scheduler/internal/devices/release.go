package devices

import (
	"context"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourceclient "k8s.io/client-go/kubernetes/typed/resource/v1"
)

// Abandoned gives the claims that an earlier attempt has left to each pod for which waits is true.
func (m *Manager) Abandoned(waits func(pod types.UID) bool) map[types.UID][]*resourcev1.ResourceClaim {
	abandoned := map[types.UID][]*resourcev1.ResourceClaim{}
	for _, claim := range m.written() {
		if pod := madeFor(claim); pod != "" {
			if waits(pod) {
				abandoned[pod] = append(abandoned[pod], claim)
			}
			continue
		}
		for _, consumer := range claim.Status.ReservedFor {
			if isPod(consumer) && waits(consumer.UID) {
				abandoned[consumer.UID] = append(abandoned[consumer.UID], claim)
			}
		}
	}
	return abandoned
}

// madeFor gives the pod for whose extended resources the scheduler made a claim, or "" for any other claim.
func madeFor(claim *resourcev1.ResourceClaim) types.UID {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil || claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "true" {
		return ""
	}
	return owner.UID
}

// Release takes a claim from some pods. If no other has it, its devices come free, and a claim that the scheduler
// made is deleted. It fails if the claim has changed since it was read.
func Release(
	ctx context.Context, client resourceclient.ResourceClaimsGetter, claim *resourcev1.ResourceClaim, pods []types.UID,
) error {
	claims, claim := client.ResourceClaims(claim.Namespace), claim.DeepCopy()
	claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor,
		func(c resourcev1.ResourceClaimConsumerReference) bool { return slices.Contains(pods, c.UID) })
	// Without the finalizer, something other than a scheduler has made the allocation.
	unused := len(claim.Status.ReservedFor) == 0 && slices.Contains(claim.Finalizers, resourcev1.Finalizer)
	if unused {
		claim.Status.Allocation, claim.Status.Devices = nil, nil
	}
	claim, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	if err == nil && unused {
		claim.Finalizers = slices.DeleteFunc(claim.Finalizers, func(f string) bool { return f == resourcev1.Finalizer })
		claim, err = claims.Update(ctx, claim, metav1.UpdateOptions{})
	}
	if err != nil || madeFor(claim) == "" {
		return err
	}
	return claims.Delete(ctx, claim.Name, *metav1.NewRVDeletionPrecondition(claim.ResourceVersion))
}
