// Package volumes carries a record's reservations to the cluster, and tells when the cluster has acted on them.
package volumes

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/volume"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Progress is how far the cluster has come with a record's reservations.
type Progress struct {
	// Failure, if not empty, says why a reservation can never be met. The other fields then mean nothing.
	Failure string
	// Unbound names the claims that the cluster has yet to bind.
	Unbound []string
	// Substitutes names, by claim, the volumes that it has bound in place of the reserved ones.
	Substitutes map[string]string
	// Writes are the reservations that it has yet to be given. Each fails if its object has changed since it was read.
	Writes []func(context.Context) error
}

// Inspect compares a record's reservations with the cluster. It writes nothing. A cache may lag
// behind berth's own writes, so only progress that is read from the cluster is a reason to give up.
func Inspect(ctx context.Context, cluster *core.Cluster, from core.Freshness, record *api.Pod) (Progress, error) {
	host, err := cluster.Nodes.Get(ctx, from, "", record.Spec.Host)
	if err != nil {
		return Progress{}, err
	}
	if host == nil {
		return Progress{Failure: fmt.Sprintf("node %q is gone", record.Spec.Host)}, nil
	}
	in := inspection{
		Progress: Progress{Substitutes: map[string]string{}}, cluster: cluster, from: from, record: record, host: host,
	}
	for _, r := range record.Status.ClusterPod.Reservations {
		if err := in.reservation(ctx, r); err != nil || in.Failure != "" {
			return in.Progress, err
		}
	}
	return in.Progress, nil
}

type inspection struct {
	Progress
	cluster *core.Cluster
	from    core.Freshness
	record  *api.Pod
	host    *api.Host
}

func (in *inspection) reservation(ctx context.Context, r api.VolumeReservation) error {
	c := constraint.VolumeClaim{Name: r.Claim}
	if err := in.cluster.DescribeClaim(ctx, in.from, in.record.Namespace, &c); err != nil {
		return err
	}
	switch {
	case c.Claim == nil || c.Claim.UID != r.ClaimUID || c.Claim.DeletionTimestamp != nil:
		in.Failure = fmt.Sprintf("claim %q was deleted", r.Claim)
		return nil
	case volume.ClaimBound(c.Claim):
		in.bound(c, r.Volume)
		return nil
	}
	in.Unbound = append(in.Unbound, r.Claim)
	switch {
	case c.Claim.Spec.VolumeName != "":
		// The cluster is already binding it, perhaps to another volume, which may do as well.
	case r.Volume == "":
		in.dynamic(c.Claim)
	default:
		pv, err := in.cluster.Volumes.Get(ctx, in.from, "", r.Volume)
		if err != nil {
			return err
		}
		in.static(c.Claim, r.Volume, pv)
	}
	return nil
}

func (in *inspection) bound(c constraint.VolumeClaim, reserved string) {
	switch {
	case c.Volume == nil:
		in.Failure = fmt.Sprintf("claim %q has lost its volume %q", c.Name, c.Claim.Spec.VolumeName)
	case !volume.Reaches(in.host, c.Volume) && !volume.Reaches(in.host, volume.Translated(c.Volume)):
		in.Failure = fmt.Sprintf("claim %q was bound to volume %q, which node %q does not reach", c.Name, c.Volume.Name,
			in.host.Name)
	case reserved != "" && reserved != c.Volume.Name:
		in.Substitutes[c.Name] = c.Volume.Name
	}
}

func (in *inspection) dynamic(claim *corev1.PersistentVolumeClaim) {
	switch node, selected := claim.Annotations[storagehelpers.AnnSelectedNode]; {
	case selected && node != in.host.Name:
		in.Failure = fmt.Sprintf("the volume of claim %q is being provisioned for another node, %q", claim.Name, node)
	case selected:
	case in.record.Status.ClusterPod.VolumesRequested:
		// Taking the annotation away is how a provisioner asks for another node.
		in.Failure = fmt.Sprintf("the provisioner gave up on claim %q for node %q", claim.Name, in.host.Name)
	default:
		change := applyv1.PersistentVolumeClaim(claim.Name, claim.Namespace).WithResourceVersion(claim.ResourceVersion).
			WithAnnotations(map[string]string{storagehelpers.AnnSelectedNode: in.host.Name})
		in.Writes = append(in.Writes, func(ctx context.Context) error {
			_, err := core.Patch(ctx, in.cluster.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch,
				claim.Name, change)
			return err
		})
	}
}

func (in *inspection) static(claim *corev1.PersistentVolumeClaim, name string, pv *corev1.PersistentVolume) {
	switch {
	case pv == nil || pv.DeletionTimestamp != nil:
		in.Failure = fmt.Sprintf("volume %q, which was reserved for claim %q, was deleted", name, claim.Name)
	case pv.Spec.ClaimRef != nil && !storagehelpers.IsVolumeBoundToClaim(pv, claim):
		// The taker is not named: it may be in a namespace that the record's readers cannot see.
		in.Failure = fmt.Sprintf("volume %q, which was reserved for claim %q, was taken by another claim", name, claim.Name)
	case pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.UID == claim.UID:
	case volume.Match(claim, in.host, pv) == nil:
		in.Failure = fmt.Sprintf("volume %q no longer suits claim %q on node %q", name, claim.Name, in.host.Name)
	default:
		// Volumes go first: one may yet be taken, and then nothing should have been provisioned.
		in.Writes = slices.Insert(in.Writes, 0, func(ctx context.Context) error {
			_, err := core.Patch(ctx, in.cluster.Client.CoreV1().PersistentVolumes().Patch, name, claimed(pv, claim))
			return err
		})
	}
}

func claimed(
	pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim,
) *applyv1.PersistentVolumeApplyConfiguration {
	ref := applyv1.ObjectReference().WithAPIVersion("v1").WithKind("PersistentVolumeClaim").
		WithNamespace(claim.Namespace).WithName(claim.Name).WithUID(claim.UID)
	change := applyv1.PersistentVolume(pv.Name).WithResourceVersion(pv.ResourceVersion).
		WithSpec(applyv1.PersistentVolumeSpec().WithClaimRef(ref))
	if pv.Spec.ClaimRef == nil {
		// This lets the volume controller undo the claimRef should the claim end up with another volume.
		change.WithAnnotations(map[string]string{storagehelpers.AnnBoundByController: "yes"})
	}
	return change
}
