package guard

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "berth.dev/berth/internal/rules/scene"
)

func TestOnlyAQuotaThatTheClusterEnforcesRefuses(t *testing.T) {
	gpu := Amounts("example.com/gpu=1")
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: gpu, Limits: gpu}}},
	}}
	over := func(hard, used string) []corev1.ResourceName {
		return overQuota(pod,
			&corev1.ResourceQuota{Status: corev1.ResourceQuotaStatus{Hard: Amounts(hard), Used: Amounts(used)}})
	}
	Expect(t, over("requests.example.com/gpu=1", "requests.example.com/gpu=0"), nil)
	Expect(t, over("requests.example.com/gpu=1", "requests.example.com/gpu=1"),
		[]corev1.ResourceName{"requests.example.com/gpu"})
	Expect(t, over("example.com/gpu=0", "pods=0"), nil)
	Expect(t, over("limits.example.com/gpu=0", "pods=0"), nil)
}
