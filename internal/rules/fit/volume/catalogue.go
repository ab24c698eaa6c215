package volume

import (
	"cmp"
	"slices"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// catalogue is the cluster's PersistentVolumes and what pods hold of them, indexed so
// that a decision looks only at the volumes that its host might reach.
type catalogue struct {
	byName map[string]*corev1.PersistentVolume
	// available has each volume that any claim may take, under every group of hosts from which it might be reached.
	available map[hostGroup]*btree.BTreeG[*offer]
	// promised has the volumes with a claimRef, by the claim that it names.
	promised world.MultiMap[types.NamespacedName, string]

	// The live records with a reservation, by its volume and by its claim.
	volumeHolders world.MultiMap[string, *api.Pod]
	claimHolders  world.MultiMap[types.UID, *api.Pod]
	// users counts the live pods that use each claim.
	users world.Counts[types.NamespacedName]

	disks world.Counts[diskUse]

	attachments attachments
	capacities  capacities
}

// hostGroup is the hosts with one label, for one storage class. Without a key it is all hosts.
type hostGroup struct{ class, key, value string }

// offer is an available volume. Offers are ordered by size, and then by name so that a dry run gives the answer that a
// commit would.
type offer struct {
	size   resource.Quantity
	name   string
	volume *corev1.PersistentVolume
}

func offerOf(pv *corev1.PersistentVolume) *offer {
	return &offer{size: pv.Spec.Capacity[corev1.ResourceStorage], name: pv.Name, volume: pv}
}

func (o *offer) compare(other *offer) int {
	return cmp.Or(o.size.Cmp(other.size), cmp.Compare(o.name, other.name))
}

func newCatalogue() *catalogue {
	return &catalogue{
		byName: map[string]*corev1.PersistentVolume{}, available: map[hostGroup]*btree.BTreeG[*offer]{},
		promised:      world.MultiMap[types.NamespacedName, string]{},
		volumeHolders: world.MultiMap[string, *api.Pod]{}, claimHolders: world.MultiMap[types.UID, *api.Pod]{},
		users:       world.Counts[types.NamespacedName]{},
		disks:       world.Counts[diskUse]{},
		attachments: newAttachments(),
		capacities:  capacities{world.Counts[string]{}, world.MultiMap[hostGroup, *storagev1.CSIStorageCapacity]{}},
	}
}

func (c *catalogue) AccountObject(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *corev1.PersistentVolume:
		c.accountVolume(obj, present)
	case *api.Pod:
		c.accountReservations(obj, present)
	default:
		c.attachments.account(obj, present)
		c.capacities.account(obj, present)
	}
}

func (c *catalogue) AccountHolding(h *world.Holding, present bool) {
	if len(h.VolumeClaims)+len(h.Attachments) > 0 {
		c.attachments.users.Set(h.Host, h, present)
	}
	for _, disk := range h.Disks {
		c.disks.Count(diskUse{h.Host, disk}, present)
	}
	for _, name := range h.VolumeClaims {
		c.users.Count(types.NamespacedName{Namespace: h.Namespace, Name: name}, present)
	}
}

func (c *catalogue) accountVolume(pv *corev1.PersistentVolume, present bool) {
	world.SetIn(c.byName, pv.Name, pv, present)
	if ref := pv.Spec.ClaimRef; ref != nil {
		c.promised.Set(types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, pv.Name, present)
		return
	}
	if pv.Status.Phase != corev1.VolumeAvailable {
		return
	}
	for _, at := range hostGroupsOf(pv) {
		c.accountOffer(at, offerOf(pv), present)
	}
}

func (c *catalogue) accountOffer(at hostGroup, o *offer, present bool) {
	const degree = 16
	if c.available[at] == nil {
		c.available[at] = btree.NewG(degree, func(a, b *offer) bool { return a.compare(b) < 0 })
	}
	offers := c.available[at]
	if present {
		offers.ReplaceOrInsert(o)
		return
	}
	if offers.Delete(o); offers.Len() == 0 {
		delete(c.available, at)
	}
}

// hostGroupsOf covers every host that reaches the volume, and as few others as it can.
func hostGroupsOf(pv *corev1.PersistentVolume) []hostGroup {
	class := storagehelpers.GetPersistentVolumeClass(pv)
	everywhere := []hostGroup{{class: class}}
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return everywhere
	}
	var groups []hostGroup
	for _, term := range pv.Spec.NodeAffinity.Required.NodeSelectorTerms {
		lists := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator != corev1.NodeSelectorOpIn
		})
		if len(lists) == 0 {
			return everywhere
		}
		narrowest := slices.MinFunc(lists, func(a, b corev1.NodeSelectorRequirement) int {
			return breadth[a.Key] - breadth[b.Key]
		})
		for _, value := range narrowest.Values {
			groups = append(groups, hostGroup{class, narrowest.Key, value})
		}
	}
	return groups
}

// groupsOf lists the groups that a host is in.
func groupsOf(class string, host *api.Host) []hostGroup {
	groups := append(make([]hostGroup, 0, 1+len(host.Labels)), hostGroup{class: class})
	for key, value := range host.Labels {
		groups = append(groups, hostGroup{class, key, value})
	}
	return groups
}

// breadth ranks labels by how many nodes tend to share a value.
// A storage driver's own label, which often names a node, has zero.
var breadth = map[string]int{
	corev1.LabelHostname:       -1,
	corev1.LabelTopologyZone:   1,
	corev1.LabelTopologyRegion: 2,
	corev1.LabelArchStable:     3,
	corev1.LabelOSStable:       3,
}

// smallestMatch returns the volume that Kubernetes would give a claim on a host, among those that are neither reserved
// nor taken.
func (c *catalogue) smallestMatch(
	claim constraint.VolumeClaim, host *api.Host, taken []api.VolumeReservation,
) *corev1.PersistentVolume {
	var matches []*corev1.PersistentVolume
	for _, at := range groupsOf(claim.Class.Name, host) {
		if pv := c.firstMatch(at, claim.Claim, host, taken); pv != nil {
			matches = append(matches, pv)
		}
	}
	if matches == nil {
		return nil
	}
	return slices.MinFunc(matches, func(a, b *corev1.PersistentVolume) int { return offerOf(a).compare(offerOf(b)) })
}

// matchBatch is how many volumes are matched in one call, each of which parses the claim's selector.
const matchBatch = 16

func (c *catalogue) firstMatch(
	at hostGroup, claim *corev1.PersistentVolumeClaim, host *api.Host, taken []api.VolumeReservation,
) (match *corev1.PersistentVolume) {
	offers := c.available[at]
	if offers == nil {
		return nil
	}
	batch := make([]*corev1.PersistentVolume, 0, matchBatch)
	offers.AscendGreaterOrEqual(&offer{size: *claim.Spec.Resources.Requests.Storage()}, func(o *offer) bool {
		if len(c.volumeHolders[o.name]) > 0 || slices.ContainsFunc(taken, func(r api.VolumeReservation) bool {
			return r.Volume == o.name
		}) {
			return true
		}
		if batch = append(batch, o.volume); len(batch) == matchBatch {
			match, batch = Match(claim, host, batch...), batch[:0]
		}
		return match == nil
	})
	if match != nil {
		return match
	}
	return Match(claim, host, batch...)
}

// promisedTo lists the unreserved volumes whose claimRef names a claim.
func (c *catalogue) promisedTo(claim types.NamespacedName) []*corev1.PersistentVolume {
	var list []*corev1.PersistentVolume
	for name := range c.promised[claim] {
		if len(c.volumeHolders[name]) == 0 {
			list = append(list, c.byName[name])
		}
	}
	return list
}

// accountReservations keeps a reservation past its delivery, because this replica may not have seen the volume change
// yet.
func (c *catalogue) accountReservations(record *api.Pod, present bool) {
	if record.Status.ClusterPod == nil || !world.Live(record) {
		return
	}
	for _, r := range record.Status.ClusterPod.Reservations {
		c.claimHolders.Set(r.ClaimUID, record, present)
		if r.Volume != "" {
			c.volumeHolders.Set(r.Volume, record, present)
		}
	}
}
