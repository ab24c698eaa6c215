package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// catalogue is the cluster's PersistentVolumes and what pods hold of them, indexed so
// that a decision looks only at the volumes that its host might reach.
type catalogue struct {
	all map[string]*corev1.PersistentVolume
	// available has each volume that any claim may take, under every spot from which it might be reached.
	available index[spot, string]
	// promised has the volumes with a claimRef, by the claim that it names.
	promised index[types.NamespacedName, string]

	// The live records with a reservation, by its volume and by its claim.
	volumeHolders index[string, Key]
	claimHolders  index[types.UID, Key]
	// users counts the live pods that use each claim.
	users map[types.NamespacedName]int
}

// spot is the hosts with one label, for one storage class. Without a key it is all hosts.
type spot struct{ class, key, value string }

func newCatalogue() *catalogue {
	return &catalogue{
		all: map[string]*corev1.PersistentVolume{}, available: index[spot, string]{}, promised: index[types.NamespacedName, string]{},
		volumeHolders: index[string, Key]{}, claimHolders: index[types.UID, Key]{}, users: map[types.NamespacedName]int{},
	}
}

// SetVolume says how a PersistentVolume is seen to be; nil means gone. The caller must not change it afterwards.
func (w *World) SetVolume(name string, pv *corev1.PersistentVolume) {
	c := w.volumes
	if old := c.all[name]; old != nil {
		c.accountVolume(old, false)
		delete(c.all, name)
	}
	if pv != nil {
		c.all[name] = pv
		c.accountVolume(pv, true)
	}
}

func (c *catalogue) accountVolume(pv *corev1.PersistentVolume, present bool) {
	if ref := pv.Spec.ClaimRef; ref != nil {
		c.promised.set(types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, pv.Name, present)
		return
	}
	if pv.Status.Phase != corev1.VolumeAvailable {
		return
	}
	for _, at := range spotsOf(pv) {
		c.available.set(at, pv.Name, present)
	}
}

// spotsOf covers every host that reaches the volume, and as few others as it can.
func spotsOf(pv *corev1.PersistentVolume) []spot {
	class := volume.GetPersistentVolumeClass(pv)
	everywhere := []spot{{class: class}}
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return everywhere
	}
	var spots []spot
	for _, term := range pv.Spec.NodeAffinity.Required.NodeSelectorTerms {
		lists := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator != corev1.NodeSelectorOpIn
		})
		if len(lists) == 0 {
			return everywhere
		}
		narrowest := slices.MinFunc(lists, func(a, b corev1.NodeSelectorRequirement) int { return breadth[a.Key] - breadth[b.Key] })
		for _, value := range narrowest.Values {
			spots = append(spots, spot{class, narrowest.Key, value})
		}
	}
	return spots
}

// breadth ranks labels by how many nodes tend to share a value. A storage driver's own label, which often names a node, has zero.
var breadth = map[string]int{
	corev1.LabelHostname:       -1,
	corev1.LabelTopologyZone:   1,
	corev1.LabelTopologyRegion: 2,
	corev1.LabelArchStable:     3,
	corev1.LabelOSStable:       3,
}

// near lists the available volumes of a class that the host might reach.
func (c *catalogue) near(host *api.Host, class string) []*corev1.PersistentVolume {
	found := c.unreserved(nil, c.available[spot{class: class}])
	for key, value := range host.Labels {
		found = c.unreserved(found, c.available[spot{class, key, value}])
	}
	// Among volumes of one size the first wins, and a dry run must give the answer that a commit would.
	slices.SortFunc(found, func(a, b *corev1.PersistentVolume) int { return cmp.Compare(a.Name, b.Name) })
	return found
}

func (c *catalogue) unreserved(list []*corev1.PersistentVolume, names map[string]struct{}) []*corev1.PersistentVolume {
	for name := range names {
		if len(c.volumeHolders[name]) == 0 {
			list = append(list, c.all[name])
		}
	}
	return list
}

// accountReservations keeps a reservation past its delivery, because this replica may not have seen the volume change yet.
func (c *catalogue) accountReservations(key Key, record *api.Pod, present bool) {
	if !Live(record) {
		return
	}
	for _, r := range record.Status.ClusterPod.Reservations {
		c.claimHolders.set(r.ClaimUID, key, present)
		if r.Volume != "" {
			c.volumeHolders.set(r.Volume, key, present)
		}
	}
}

func (c *catalogue) countUsers(f *Footprint, step int) {
	for _, name := range f.VolumeClaims {
		claim := types.NamespacedName{Namespace: f.Namespace, Name: name}
		if c.users[claim] += step; c.users[claim] == 0 {
			delete(c.users, claim)
		}
	}
}
