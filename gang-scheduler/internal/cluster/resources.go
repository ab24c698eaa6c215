package cluster

import (
	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Request is how much a pod asks of a resource. CPU is in thousandths, and each pod asks for one of "pods".
func Request(pod fwk.PodInfo, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return 1
	}
	return amount(pod.CalculateResource().Resource, name)
}

// Free is how much of a resource a node has left. It is negative if the node is overfull.
func Free(node fwk.NodeInfo, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return int64(node.GetAllocatable().GetAllowedPodNumber() - len(node.GetPods()))
	}
	return amount(node.GetAllocatable(), name) - amount(node.GetRequested(), name)
}

func amount(r fwk.Resource, name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return r.GetMilliCPU()
	case corev1.ResourceMemory:
		return r.GetMemory()
	case corev1.ResourceEphemeralStorage:
		return r.GetEphemeralStorage()
	default:
		return r.GetScalarResources()[name]
	}
}
