package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// counted is what a pod needs of its host. It leaves out an extended resource that no node has, as every kubelet would.
func (x *index) counted(c *constraint.Candidate) corev1.ResourceList {
	requests := c.Pod.Spec.Requests
	for name := range requests {
		if c.Cluster != nil && x.advertised[name] == 0 && extended(name) {
			requests = maps.Clone(requests)
			delete(requests, name)
		}
	}
	return requests
}

// admitted is what a kubelet checks of a pod that names it: it leaves out the extended resources that it lacks itself.
func admitted(requests corev1.ResourceList, host *api.Host) corev1.ResourceList {
	requests = maps.Clone(requests)
	maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, has := host.Spec.Allocatable[name]
		return !has && extended(name)
	})
	return requests
}

func extended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func resourceCauses(requests corev1.ResourceList, host *api.Host, held *usage) []world.Cause {
	var causes []world.Cause
	check := func(name corev1.ResourceName, requested, used resource.Quantity) {
		free := host.Spec.Allocatable[name].DeepCopy()
		free.Sub(used)
		if requested.IsZero() || requested.Cmp(free) <= 0 {
			return
		}
		if free.Sign() < 0 {
			free.Set(0)
		}
		causes = append(causes, world.Cause{
			Type: api.CauseInsufficientResource, Subject: string(name), Inherent: requested.Cmp(host.Spec.Allocatable[name]) > 0,
			Message: fmt.Sprintf("host %q has too little %s: requested %s, free %s", host.Name, name, requested.String(),
				free.String()),
		})
	}
	for name, requested := range requests {
		check(name, requested, held.requests[name])
	}
	if _, limited := host.Spec.Allocatable[corev1.ResourcePods]; limited {
		check(corev1.ResourcePods, *resource.NewQuantity(1, resource.DecimalSI),
			*resource.NewQuantity(held.pods, resource.DecimalSI))
	}
	slices.SortFunc(causes, func(a, b world.Cause) int { return cmp.Compare(a.Message, b.Message) })
	return causes
}
