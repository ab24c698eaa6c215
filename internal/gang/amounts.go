package gang

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// amounts has thousandths of CPUs, and whole units of all else.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	all := make(amounts, len(list)+1)
	for name, quantity := range list {
		if all[name] = quantity.Value(); name == corev1.ResourceCPU {
			all[name] = quantity.MilliValue()
		}
	}
	return all
}

// needsOf counts the pod itself too.
func needsOf(requests corev1.ResourceList) amounts {
	needs := amountsOf(requests)
	needs[corev1.ResourcePods] = 1
	maps.DeleteFunc(needs, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
	return needs
}

func (a amounts) add(other amounts, times int) {
	for name, amount := range other {
		a[name] += amount * int64(times)
	}
}

// holds is how many times some needs fit, up to the size of the largest gang.
func (a amounts) holds(needs amounts) int {
	times := int64(api.MaxBindingSetSize)
	for name, amount := range needs {
		times = min(times, max(a[name], 0)/amount)
	}
	return int(times)
}
