package volume

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/klog/v2"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// translatedPlugins are the in-tree plugins whose volumes kube-scheduler translates before it applies node affinity.
var translatedPlugins = []string{
	plugins.AWSEBSInTreePluginName, plugins.GCEPDInTreePluginName, plugins.AzureDiskInTreePluginName,
	plugins.CinderInTreePluginName, plugins.PortworxVolumePluginName,
}

// Translated gives an in-tree volume as its CSI driver sees it, whose node affinity names the driver's own labels.
// Any other volume comes back as it is.
func Translated(pv *corev1.PersistentVolume) *corev1.PersistentVolume {
	if inTreePlugin(pv) == "" {
		return pv
	}
	translated, err := csitranslation.New().TranslateInTreePVToCSI(klog.Logger{}, pv)
	if err != nil {
		return pv
	}
	return translated
}

func inTreePlugin(pv *corev1.PersistentVolume) string {
	name, _ := csitranslation.New().GetInTreePluginNameFromSpec(pv, nil) // Most are of no such plugin.
	return name
}

// asSeenFrom translates a bound volume if the host's CSINode says that its plugin has migrated.
func (c *catalogue) asSeenFrom(host *api.Host, pv *corev1.PersistentVolume) *corev1.PersistentVolume {
	node := c.attachments.limits[host.Name]
	if node == nil || pv.Spec.PersistentVolumeSource == (corev1.PersistentVolumeSource{CSI: pv.Spec.CSI}) {
		return pv
	}
	plugin, migrated := inTreePlugin(pv), strings.Split(node.Annotations[corev1.MigratedPluginsAnnotationKey], ",")
	if !slices.Contains(translatedPlugins, plugin) || !slices.Contains(migrated, plugin) {
		return pv
	}
	return Translated(pv)
}
