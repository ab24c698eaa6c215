package guard

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
)

// quotaDenial is why a quota without scopes will deny a pod, if it will.
func quotaDenial(pod *corev1.Pod, q *corev1.ResourceQuota) error {
	if len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil {
		return nil
	}
	if missing := unstated(pod, q); missing != nil {
		return fmt.Errorf("failed quota: %s: every container must specify %v", q.Name, missing)
	}
	if excess := overQuota(pod, q); excess != nil {
		return fmt.Errorf("exceeded quota: %s, for %v", q.Name, excess)
	}
	return nil
}

// unstated names the amounts of CPU and memory that a quota limits, and that some container leaves out.
func unstated(pod *corev1.Pod, q *corev1.ResourceQuota) (missing []corev1.ResourceName) {
	if resourcehelpers.IsPodLevelResourcesSet(pod) {
		return nil
	}
	for _, limited := range []corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory,
		corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
	} {
		name, isLimit := strings.CutPrefix(strings.TrimPrefix(string(limited), "requests."), "limits.")
		lacks := func(c corev1.Container) bool {
			stated := c.Resources.Requests
			if isLimit {
				stated = c.Resources.Limits
			}
			_, has := stated[corev1.ResourceName(name)]
			return !has
		}
		if _, enforced := q.Status.Hard[limited]; enforced &&
			slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), lacks) {
			missing = append(missing, limited)
		}
	}
	return missing
}

// overQuota names the limits that the pod would pass.
func overQuota(pod *corev1.Pod, q *corev1.ResourceQuota) []corev1.ResourceName {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	needs := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) {
		needs[name], needs[corev1.DefaultResourceRequestsPrefix+name] = amount, amount
	}
	for name, amount := range resourcehelpers.PodLimits(pod, resourcehelpers.PodResourcesOptions{}) {
		needs["limits."+name] = amount
	}
	// The cluster reports no use of a name that it does not enforce, such as an extended resource without "requests.".
	needs = quota.Mask(quota.RemoveZeros(needs), quota.ResourceNames(q.Status.Used))
	_, excess := quota.LessThanOrEqual(quota.Mask(quota.Add(q.Status.Used, needs), quota.ResourceNames(needs)),
		q.Status.Hard)
	if len(excess) == 0 {
		return nil
	}
	slices.Sort(excess)
	return excess
}
