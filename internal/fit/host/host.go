// Package host is the constraint of the host itself: taints, selectors, resources and ports.
// It also keeps a host's status, and the host of each node.
package host

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint finds the constraint in a world.
var Constraint = world.Register(newIndex)

func (x *index) Prepare(_ *world.Tx, c *constraint.Candidate) constraint.Check {
	selectorCauses := selectorCheck(c)
	return func(host *api.Host) constraint.Result {
		if host == nil {
			return constraint.Result{}
		}
		held := x.usageOf(host.Name)
		return constraint.Result{Causes: slices.Concat(
			taintCauses(c.Pod, host, c.Route),
			selectorCauses(host),
			resourceCauses(c.Pod, host, held),
			portCauses(c.Pod, host, held),
		)}
	}
}

func selectorCheck(c *constraint.Candidate) func(*api.Host) []world.Cause {
	if c.Cluster != nil {
		selects := c.Cluster.NodeSelector()
		return func(host *api.Host) []world.Cause {
			if selects(host) {
				return nil
			}
			return world.Because(api.CauseHostSelectorMismatch,
				"host %q does not match the pod's node selector or required node affinity", host.Name)
		}
	}
	wanted := world.Selector(c.Pod.Spec.HostSelector)
	return func(host *api.Host) []world.Cause {
		if wanted.Matches(labels.Set(host.Labels)) {
			return nil
		}
		return world.Because(api.CauseHostSelectorMismatch, "host %q does not match the pod's hostSelector %s", host.Name,
			metav1.FormatLabelSelector(c.Pod.Spec.HostSelector))
	}
}

func resourceCauses(pod *api.Pod, host *api.Host, held *usage) []world.Cause {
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
		causes = append(causes,
			world.Because(api.CauseInsufficientResource, "host %q has too little %s: requested %s, free %s", host.Name, name,
				requested.String(), free.String())...)
	}
	for name, requested := range pod.Spec.Requests {
		check(name, requested, held.requests[name])
	}
	if _, limited := host.Spec.Allocatable[corev1.ResourcePods]; limited {
		check(corev1.ResourcePods, *resource.NewQuantity(1, resource.DecimalSI),
			*resource.NewQuantity(held.pods, resource.DecimalSI))
	}
	slices.SortFunc(causes, func(a, b world.Cause) int { return cmp.Compare(a.Message, b.Message) })
	return causes
}

func portCauses(pod *api.Pod, host *api.Host, held *usage) []world.Cause {
	var causes []world.Cause
	for _, p := range pod.Spec.HostPorts {
		if !held.portTaken(p) {
			continue
		}
		key, addr := splitPort(p)
		name := strconv.Itoa(int(key.number))
		if addr.IsValid() {
			name = net.JoinHostPort(addr.String(), name)
		}
		causes = append(causes,
			world.Because(api.CauseHostPortConflict, "port %s/%s is in use on host %q", name, key.protocol, host.Name)...)
	}
	return causes
}
