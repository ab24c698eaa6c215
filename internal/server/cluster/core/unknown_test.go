package core

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/yaml"
)

func TestWhatBerthCannotReadOfAPod(t *testing.T) {
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	nodeTerm := func(term string) string {
		return "affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: [" + term + "]}}}"
	}
	const newOperator = "{matchExpressions: [{key: k, operator: Like}]}"
	for spec, want := range map[string][]string{
		"future: 1, tolerations: [{key: k, operator: Gt, value: '1'}]":                              nil,
		"affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{future: 1}]}}": nil,
		nodeTerm("{}"): nil,

		"tolerations: [{expression: x}]":                                    {tolerations},
		"tolerations: [{key: k, operator: SemverGt}]":                       {tolerations},
		nodeTerm("{future: 1}"):                                             {nodeAffinity},
		nodeTerm(newOperator):                                               {nodeAffinity},
		"topologySpreadConstraints: [{nodeTaintsPolicy: Later}]":            {spread},
		"topologySpreadConstraints: [{future: 1}]":                          {spread},
		"topologySpreadConstraints: [{labelSelector: " + newOperator + "}]": {spread},

		"affinity: {podAffinity: {" + required + ": [{labelSelector: " + newOperator + "}]}}": {podAffinity},
		"affinity: {podAntiAffinity: {" + required + ": [{labelSelector: {future: 1}}]}}":     {podAntiAffinity},
	} {
		t.Run(spec, func(t *testing.T) {
			encoded, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
			expect(t, err, nil)
			pod, err := (&Policy{}).PodFromJSON(encoded, nil)
			expect(t, err, nil)
			expect(t, pod.unknown, want)
			expect(t, len(pod.Describe().Skipped) > 0, want != nil)
		})
	}
}

func TestASelectorThatBerthCannotReadExcludesNoNode(t *testing.T) {
	for operator, kept := range map[corev1.NodeSelectorOperator]bool{"Exists": true, "Like": false, "": false} {
		selector := &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		if operator != "" {
			selector.NodeSelectorTerms[0].MatchExpressions = []corev1.NodeSelectorRequirement{{Key: "k", Operator: operator}}
		}
		pv, claim := &corev1.PersistentVolume{}, &resourcev1.ResourceClaim{}
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: selector}
		claim.Status.Allocation = &resourcev1.AllocationResult{NodeSelector: selector}
		expect(t, trimVolume(pv).Spec.NodeAffinity != nil, kept)
		expect(t, trimDeviceClaim(claim).Status.Allocation.NodeSelector != nil, kept)
	}
}

func TestAKubeletNewerThanBerthHasEveryFeature(t *testing.T) {
	for version, want := range map[string]bool{"": false, "v1.33.0-eks-1": false, "v1.99.0": true} {
		node := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version}}}
		expect(t, slices.Contains(hostOf(node).Status.Features, "RestartAllContainersOnContainerExits"), want)
	}
}
