package core

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/volume"
)

// Describe is the pod by itself, without the objects that it refers to.
func (p *Pod) Describe() *constraint.ClusterPod {
	return &constraint.ClusterPod{
		Pod: &p.Pod, Spec: p.placement, Claims: slices.Clone(p.claims), InlineVolumes: p.inlineVolumes,
		ClaimedResources: p.claimedResources, Disks: p.disks, Features: p.features, NominatedNode: p.nominatedNode,
		AntiAffinity: p.antiAffinity, Scheduler: p.Scheduler, Owner: p.Owner, Skipped: p.skipped(),
	}
}

// Describe gathers all that the rules need to know of a pod. It gives nil for nil.
func (c *Cluster) Describe(ctx context.Context, from Freshness, pod *Pod) (*constraint.ClusterPod, error) {
	if pod == nil {
		return nil, nil
	}
	described := pod.Describe()
	if pod.Spec.Host != "" {
		return described, nil
	}
	for i := range described.Claims {
		if err := c.DescribeClaim(ctx, from, pod.Namespace, &described.Claims[i]); err != nil {
			return nil, err
		}
	}
	for _, wanted := range pod.deviceClaims {
		var err error
		wanted.Claim, err = c.DeviceClaims.Get(ctx, from, pod.Namespace, wanted.Name)
		if apierrors.IsNotFound(err) {
			continue // A missing claim is no error, so it is their API that the cluster lacks.
		}
		if err != nil {
			return nil, err
		}
		described.DeviceClaims = append(described.DeviceClaims, wanted)
		described.Features = slices.Concat(described.Features, featuresOfClaim(wanted.Claim))
	}
	return described, nil
}

// DescribeClaim fills in a claim that has its name.
func (c *Cluster) DescribeClaim(
	ctx context.Context, from Freshness, namespace string, v *constraint.VolumeClaim,
) (err error) {
	if v.Claim, err = c.Claims.Get(ctx, from, namespace, v.Name); v.Claim == nil {
		return err
	}
	if volume.ClaimBound(v.Claim) {
		v.Volume, err = c.Volumes.Get(ctx, from, "", v.Claim.Spec.VolumeName)
		return err
	}
	v.Class, err = c.Classes.Get(ctx, from, "", storagehelpers.GetPersistentVolumeClaimClass(v.Claim))
	return err
}
