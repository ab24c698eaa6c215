package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	baseversion "k8s.io/component-base/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	"k8s.io/component-helpers/nodedeclaredfeatures/features/draoptionalnodeoperations"
)

// libraries is the release of Kubernetes whose features berth knows.
var libraries = utilversion.MustParseGeneric(baseversion.DefaultKubeBinaryVersion)

// featuresOfPod names what a pod needs its node to declare.
func featuresOfPod(pod *corev1.Pod) (needed []string) {
	for _, feature := range features.AllFeatures {
		if feature.InferForScheduling(&nodedeclaredfeatures.PodInfo{Spec: &pod.Spec}) {
			needed = append(needed, feature.Name())
		}
	}
	return needed
}

// featuresOfClaim is the same for a claim, which may be nil.
func featuresOfClaim(claim *resourcev1.ResourceClaim) []string {
	skips := func(r resourcev1.DeviceRequestAllocationResult) bool { return len(r.SkipNodeOperations) > 0 }
	if claim == nil || claim.Status.Allocation == nil ||
		!slices.ContainsFunc(claim.Status.Allocation.Devices.Results, skips) {
		return nil
	}
	return []string{draoptionalnodeoperations.DRAOptionalNodeOperationsFeatureGate}
}

// featuresOfNode takes a kubelet that is newer than berth to have all that berth knows, because a kubelet stops
// declaring a feature once every supported release has it.
func featuresOfNode(node *corev1.Node) []string {
	kubelet, err := utilversion.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
	if err != nil || kubelet.Minor() <= libraries.Minor() {
		return node.Status.DeclaredFeatures
	}
	all := slices.Clone(node.Status.DeclaredFeatures)
	for _, feature := range features.AllFeatures {
		all = append(all, feature.Name())
	}
	slices.Sort(all)
	return slices.Compact(all)
}
