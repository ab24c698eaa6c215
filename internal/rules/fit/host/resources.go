package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// counted is what a pod needs of a host's own resources.
func (x *index) counted(c *constraint.Candidate, host *api.Host) corev1.ResourceList {
	requests := c.Pod.Spec.Requests
	for name := range requests {
		if c.Cluster != nil && x.exempt(name, host, c.Route) {
			requests = maps.Clone(requests)
			delete(requests, name)
		}
	}
	return requests
}

// exempt is for the extended resources that a cluster pod does not need of a node that lacks them: those that devices
// stand in for, and those that no node has. A kubelet lets any pass, so a pod that names its node needs none.
func (x *index) exempt(name corev1.ResourceName, host *api.Host, via constraint.Route) bool {
	amount, listed := host.Spec.Allocatable[name]
	if x.backed[name] > 0 {
		return amount.IsZero()
	}
	return !listed && extended(name) && (x.advertised[name] == 0 || via == constraint.ByCreation)
}

// unclaimedCauses is for the extended resources that a node has only through devices. Without a claim for them the pod
// would start, and have none.
func (x *index) unclaimedCauses(c *constraint.Candidate, host *api.Host) (causes []world.Cause) {
	if c.Cluster == nil || c.Route == constraint.ByCreation {
		return nil
	}
	for name, requested := range c.Pod.Spec.Requests {
		if x.backed[name] > 0 && x.exempt(name, host, c.Route) && !requested.IsZero() &&
			!slices.Contains(c.Cluster.ClaimedResources, name) {
			causes = append(causes, world.Because(api.CauseDeviceNotAllocated,
				"the pod has no ResourceClaim for %s yet; a scheduler makes one once it has chosen a node", name)...)
		}
	}
	slices.SortFunc(causes, byMessage)
	return causes
}

func byMessage(a, b world.Cause) int { return cmp.Compare(a.Message, b.Message) }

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
	slices.SortFunc(causes, byMessage)
	return causes
}
