package volume

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// zoneLabels maps each label by which a volume may name its zones or regions to the newer one that stands in for it.
var zoneLabels = map[string]string{
	corev1.LabelFailureDomainBetaZone:   corev1.LabelTopologyZone,
	corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
	corev1.LabelTopologyZone:            corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion:          corev1.LabelTopologyRegion,
}

// inZones applies a volume's zone labels. A host that has none of them is of a cluster with one zone, and passes.
func inZones(host *api.Host, pv *corev1.PersistentVolume) bool {
	zoned, matches := false, true
	for key, newer := range zoneLabels {
		value, has := host.Labels[key]
		if zoned = zoned || has; !has {
			value = host.Labels[newer]
		}
		// Several zones are joined by two underscores. A label with an empty one says nothing.
		zones := strings.Split(pv.Labels[key], "__")
		matches = matches && (slices.Contains(zones, "") || slices.Contains(zones, value))
	}
	return !zoned || matches
}
