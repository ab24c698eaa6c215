package volume

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// attachments is what decides how many volumes of each driver a node has, and may have.
type attachments struct {
	limits  map[string]*storagev1.CSINode
	claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	classes map[string]*storagev1.StorageClass
	// required has the drivers that must be on a node before a pod with one of their volumes.
	required world.Counts[string]
	// users has the holdings with volumes, and attached the VolumeAttachments, by node.
	users    world.MultiMap[string, *world.Holding]
	attached world.MultiMap[string, *storagev1.VolumeAttachment]
}

func newAttachments() attachments {
	return attachments{
		limits: map[string]*storagev1.CSINode{}, claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{},
		classes: map[string]*storagev1.StorageClass{}, users: world.MultiMap[string, *world.Holding]{},
		attached: world.MultiMap[string, *storagev1.VolumeAttachment]{}, required: world.Counts[string]{},
	}
}

func (a attachments) account(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *storagev1.CSINode:
		world.SetIn(a.limits, obj.Name, obj, present)
	case *storagev1.CSIDriver:
		if ptr.Deref(obj.Spec.PreventPodSchedulingIfMissing, false) {
			a.required.Count(obj.Name, present)
		}
	case *corev1.PersistentVolumeClaim:
		world.SetIn(a.claims, nameOf(obj), obj, present)
	case *storagev1.StorageClass:
		world.SetIn(a.classes, obj.Name, obj, present)
	case *storagev1.VolumeAttachment:
		a.attached.Set(obj.Spec.NodeName, obj, present)
	}
}

// attachmentOf says which volume a claim stands for. The driver is empty if it is no CSI volume, or that is not known.
// Volumes and classes of in-tree plugins have been translated on their way in.
func attachmentOf(c constraint.VolumeClaim) api.AttachedVolume {
	switch {
	case c.Volume != nil && c.Volume.Spec.CSI != nil:
		return api.AttachedVolume{Claim: c.Name, Driver: c.Volume.Spec.CSI.Driver, Handle: c.Volume.Spec.CSI.VolumeHandle}
	case c.Volume == nil && c.Class != nil:
		return unbound(c, constraint.DriverOf(c.Class))
	}
	return api.AttachedVolume{}
}

// unbound goes by the claim's name even if a volume is chosen. The guard reserves none, so two claims may choose the
// same.
func unbound(c constraint.VolumeClaim, driver string) api.AttachedVolume {
	return api.AttachedVolume{Claim: c.Name, Driver: driver, Handle: "claim " + nameOf(c.Claim).String()}
}

// attachmentsOf counts a claim against the driver of the volume that is reserved for it, if one is.
func (c *catalogue) attachmentsOf(pod *constraint.ClusterPod, reserved []api.VolumeReservation) []api.AttachedVolume {
	all := slices.Clone(pod.InlineVolumes)
	for _, claim := range pod.Claims {
		a := attachmentOf(claim)
		if pv := c.byName[reservedFor(reserved, claim.Name)]; pv != nil {
			a = unbound(claim, ptr.Deref(pv.Spec.CSI, corev1.CSIPersistentVolumeSource{}).Driver)
		}
		if a.Driver != "" {
			all = append(all, a)
		}
	}
	return all
}

func reservedFor(all []api.VolumeReservation, claim string) (volume string) {
	if i := slices.IndexFunc(all, func(r api.VolumeReservation) bool { return r.Claim == claim }); i >= 0 {
		return all[i].Volume
	}
	return ""
}

func (c *catalogue) missingDriverCauses(own []api.AttachedVolume, host *api.Host) []world.Cause {
	node := c.attachments.limits[host.Name]
	for _, a := range own {
		installed := func(d storagev1.CSINodeDriver) bool { return d.Name == a.Driver }
		if c.attachments.required[a.Driver] > 0 && (node == nil || !slices.ContainsFunc(node.Spec.Drivers, installed)) {
			return []world.Cause{{
				Type: api.CauseVolumeLimitExceeded, Subject: a.Driver,
				Message: fmt.Sprintf("host %q takes no volume of driver %s, which is not installed there", host.Name, a.Driver),
			}}
		}
	}
	return nil
}

// handle names a volume among all drivers.
type handle struct{ driver, name string }

// limitCauses counts each volume once. A pod that brings no new one may join a node that is seen to be over its limit.
// It may not join one that is over only with pods that are yet to be seen there. Those were placed because others are
// going or gone, and the pod could keep their volumes on the node.
func (c *catalogue) limitCauses(
	w *world.World, namespace string, own []api.AttachedVolume, host *api.Host,
) (causes []world.Cause) {
	node := c.attachments.limits[host.Name]
	if node == nil || len(own) == 0 {
		return nil
	}
	present := c.attachedTo(w, host.Name, namespace, own, false)
	have, added := byDriver(present), world.Counts[string]{}
	inTransit := func(driver string, limit int) bool {
		return slices.ContainsFunc(own, func(a api.AttachedVolume) bool { return a.Driver == driver }) &&
			byDriver(c.attachedTo(w, host.Name, namespace, own, true))[driver] <= limit
	}
	for _, a := range own {
		if h := (handle{a.Driver, a.Handle}); !present.Has(h) {
			present.Insert(h)
			added.Count(h.driver, true)
		}
	}
	for _, driver := range node.Spec.Drivers {
		if driver.Allocatable == nil || driver.Allocatable.Count == nil {
			continue
		}
		limit, more := int(*driver.Allocatable.Count), added[driver.Name]
		if have[driver.Name]+more > limit && (more > 0 || inTransit(driver.Name, limit)) {
			causes = append(causes, world.Cause{
				Type: api.CauseVolumeLimitExceeded, Subject: driver.Name, Inherent: more > limit,
				Message: fmt.Sprintf("host %q takes %d volumes of driver %s: it has %d, and the pod adds %d", host.Name, limit,
					driver.Name, have[driver.Name], more),
			})
		}
	}
	return causes
}

func byDriver(volumes sets.Set[handle]) world.Counts[string] {
	counts := world.Counts[string]{}
	for h := range volumes {
		counts.Count(h.driver, true)
	}
	return counts
}

// attachedTo takes a claim to be as the candidate has it, else as its user does.
func (c *catalogue) attachedTo(
	w *world.World, node, namespace string, own []api.AttachedVolume, seenOnly bool,
) sets.Set[handle] {
	present := sets.New[handle]()
	for h := range c.attachments.users[node] {
		if seenOnly && h.Source != world.Seen {
			continue
		}
		for _, a := range h.Attachments {
			if a.Claim == "" {
				present.Insert(handle{a.Driver, a.Handle})
			}
		}
		for _, claim := range h.VolumeClaims {
			var a api.AttachedVolume
			if h.Namespace == namespace {
				a = find(own, claim)
			}
			a = cmp.Or(a, c.usersAttachment(w, h, claim))
			present.Insert(handle{a.Driver, a.Handle})
		}
	}
	for attachment := range c.attachments.attached[node] {
		if pv := c.byName[ptr.Deref(attachment.Spec.Source.PersistentVolumeName, "")]; pv != nil && pv.Spec.CSI != nil {
			present.Insert(handle{attachment.Spec.Attacher, pv.Spec.CSI.VolumeHandle})
		}
	}
	return present
}

func find(all []api.AttachedVolume, claim string) api.AttachedVolume {
	if i := slices.IndexFunc(all, func(a api.AttachedVolume) bool { return a.Claim == claim }); i >= 0 {
		return all[i]
	}
	return api.AttachedVolume{}
}

// usersAttachment goes by what was found when the user was placed, until the claim is seen to have a volume.
func (c *catalogue) usersAttachment(w *world.World, user *world.Holding, name string) api.AttachedVolume {
	recorded, reserved := find(w.AttachmentsOf(user.UID), name), ""
	if record := w.Record(user.UID); record != nil {
		reserved = reservedFor(record.Status.ClusterPod.Reservations, name)
	}
	claim := c.attachments.claims[types.NamespacedName{Namespace: user.Namespace, Name: name}]
	if claim == nil {
		return recorded
	}
	seen := constraint.VolumeClaim{
		Name: name, Claim: claim, Volume: c.byName[claim.Spec.VolumeName],
		Class: c.attachments.classes[storagehelpers.GetPersistentVolumeClaimClass(claim)],
	}
	if seen.Volume == nil && (reserved != "" || recorded.Driver != "") {
		return recorded
	}
	return cmp.Or(attachmentOf(seen), recorded)
}
