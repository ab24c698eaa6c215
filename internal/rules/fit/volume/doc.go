// Package volume is the constraint of a cluster pod's volumes: reach, access modes, reservations, storage capacity and
// the limits on attachments.
//
// # Volume claims
//
// A pod's PersistentVolumeClaims, generic ephemeral ones included, follow Kubernetes' matching rules.
//
//   - A missing claim is ClaimNotFound. One that is lost, terminating, or ephemeral and not made for this pod is
//     ClaimUnusable.
//   - A ReadWriteOncePod claim that a live pod uses is ClaimInUse.
//   - For a bound claim, the node must match the volume's node affinity and zone labels. On a node that has migrated to
//     CSI, an in-tree volume's affinity is translated to its driver's labels.
//   - An unbound claim in an Immediate class, or in none, is UnboundImmediateClaim.
//   - An unbound claim in a WaitForFirstConsumer class gets the smallest free volume that matches. Otherwise one is
//     provisioned, within the class's allowedTopologies and the driver's CSIStorageCapacity. That capacity is what the
//     driver last reported, with nothing taken off for the volumes ordered since.
//
// The volumes of an Atomic set are matched together, so the order of its entries does not matter. Beyond 512 unbound
// claims the search is bounded, and may miss a matching.
//
// A release frees the volumes that were not delivered. One that was delivered stays bound, and a selected node stays
// until the provisioner removes it, so the pod's next binding must suit them.
//
// # Attach limits
//
// A node takes as many volumes of a driver as its CSINode allows, and none if the driver is missing and has
// preventPodSchedulingIfMissing. A volume that several pods share counts once, and one that is still attached counts
// after its pod has gone. These differ from kube-scheduler on purpose:
//
//   - An in-tree volume counts against the CSI driver that it migrates to, whatever the CSINode's annotation
//     storage.alpha.kubernetes.io/migrated-plugins says.
//   - A volume that is reserved for an unbound claim counts against that volume's driver, whatever the class's
//     provisioner is.
//   - A volume that has a VolumeAttachment counts once, also when the pod to be bound uses it.
//   - While committed pods take a node over its limit until their victims have gone, even a pod that brings no new
//     volume is refused. It could keep a victim's volume on the node.
package volume
