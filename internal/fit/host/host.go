// Package host is the constraint of the host itself: taints, selectors, resources and ports.
// It also keeps a host's status, and the host of each node.
package host

import (
	"net"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint finds the constraint in a world.
var Constraint = world.Register(newIndex)

func (x *index) Prepare(_ *world.Tx, c *constraint.Candidate) constraint.Check {
	selectorCauses, requests := selectorCheck(c), x.counted(c)
	return func(host *api.Host) constraint.Result {
		if host == nil {
			return constraint.Result{}
		}
		held, requests := x.usageOf(host.Name), requests
		if c.Cluster != nil && c.Route == constraint.ByCreation {
			requests = admitted(requests, host)
		}
		return constraint.Result{Causes: slices.Concat(
			TaintCauses(c.Pod, host, c.Route),
			selectorCauses(host),
			resourceCauses(requests, host, held),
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
