package host_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"berth.dev/berth/internal/rules/constraint"
	. "berth.dev/berth/internal/rules/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAPodNeedsItsOperatingSystem(t *testing.T) {
	running := func(os string) func(*api.Host) { return func(h *api.Host) { h.Labels[corev1.LabelOSStable] = os } }
	s := NewScene(t, ANode("linux", "", running("linux")), ANode("windows", "", running("windows")))
	pod := AClusterPod("web", "", func(p *constraint.ClusterPod) {
		p.Spec = &corev1.PodSpec{OS: &corev1.PodOS{Name: corev1.Windows}}
	})
	Expect(t, TypesOf(s.Bind(AClusterRequest(pod, "linux")).Causes), CauseTypes{api.CauseHostSelectorMismatch})
	Expect(t, s.Bind(AClusterRequest(pod, "windows")).Result, api.ResultBound)
}

func TestAResourceThatADeviceClassBacksIsNotMissing(t *testing.T) {
	s := NewScene(t, ANode("plugin", "example.com/gpu=1"), ANode("dra", "cpu=1"))
	pod := AClusterPod("web", "example.com/gpu=2")
	short := CauseTypes{api.CauseInsufficientResource}
	Expect(t, TypesOf(s.Bind(AClusterRequest(pod, "dra")).Causes), short)
	s.World.See(nil, &resourcev1.DeviceClass{
		ObjectMeta: Named("", "gpu"), Spec: resourcev1.DeviceClassSpec{ExtendedResourceName: new("example.com/gpu")},
	})
	Expect(t, TypesOf(s.Bind(AClusterRequest(pod, "plugin")).Causes), short)
	Expect(t, TypesOf(s.Bind(AClusterRequest(pod, "dra")).Causes), CauseTypes{api.CauseDeviceNotAllocated})
	pod.ClaimedResources = []corev1.ResourceName{"example.com/gpu"}
	Expect(t, s.Bind(AClusterRequest(pod, "dra")).Result, api.ResultBound)
}
