package scheme

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A binding's failure policy has no default here, because it depends on what the pod turns out to be.
// Nor have a pool's choice and rollout: a default would change the pools that are stored without them.
func addDefaults(s *runtime.Scheme) {
	addDefault(s, defaultPod)
	addDefault(s, func(pool *v1alpha1.Pool) {
		pool.Spec.BindingMode = cmp.Or(pool.Spec.BindingMode, v1alpha1.BindImmediate)
		pool.Spec.ReclaimPolicy = cmp.Or(pool.Spec.ReclaimPolicy, v1alpha1.ReclaimClean)
	})
	addDefault(s, func(member *v1alpha1.Member) {
		member.Spec.InitialState = cmp.Or(member.Spec.InitialState, v1alpha1.MemberRunning)
	})
	addDefault(s, func(claim *v1alpha1.Claim) {
		claim.Spec.WhenEmpty = cmp.Or(claim.Spec.WhenEmpty, v1alpha1.WhenEmptyWait)
	})
	addDefault(s, func(set *v1alpha1.ClaimSet) {
		set.WhenEmpty = cmp.Or(set.WhenEmpty, v1alpha1.WhenEmptyWait)
	})
	addDefault(s, func(set *v1alpha1.BindingSet) {
		set.Mode = cmp.Or(set.Mode, v1alpha1.ModeAtomic)
	})
}

func addDefault[P runtime.Object](s *runtime.Scheme, apply func(P)) {
	var example P
	s.AddTypeDefaultingFunc(example, func(object any) { apply(object.(P)) })
}

func defaultPod(pod *v1alpha1.Pod) {
	for i := range pod.Spec.Tolerations {
		toleration := &pod.Spec.Tolerations[i]
		toleration.Operator = cmp.Or(toleration.Operator, corev1.TolerationOpEqual)
	}
	for i := range pod.Spec.HostPorts {
		port := &pod.Spec.HostPorts[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
	}
}
