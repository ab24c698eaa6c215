// Package host is the constraint of the host itself: taints, selectors, features, resources and ports.
// It also keeps a host's status, and the host of each node.
package host

import (
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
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
		if c.Cluster != nil && c.Route == constraint.ByCreation {
			held = held.granted()
		}
		return constraint.Result{Causes: slices.Concat(
			TaintCauses(c.Pod, host, c.Route),
			selectorCauses(host),
			x.featureCauses(c, host),
			resourceCauses(x.counted(c, host), host, held),
			x.unclaimedCauses(c, host),
			portCauses(c, host, held),
		)}
	}
}

func selectorCheck(c *constraint.Candidate) func(*api.Host) []world.Cause {
	if c.Cluster != nil {
		selects := c.Cluster.NodeSelector()
		return func(host *api.Host) []world.Cause {
			if causes := osCauses(c, host); causes != nil || selects(host) {
				return causes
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

// osCauses says what the kubelet would. kube-scheduler does not look at a pod's OS.
func osCauses(c *constraint.Candidate, host *api.Host) []world.Cause {
	os, known := host.Labels[corev1.LabelOSStable]
	label, labelled := c.Pod.Labels[corev1.LabelOSStable]
	switch spec := c.Cluster.Spec; {
	case !known:
	case spec != nil && spec.OS != nil && os != string(spec.OS.Name):
		return world.Because(api.CauseHostSelectorMismatch, "host %q runs %s, and the pod's spec.os is %s", host.Name, os,
			spec.OS.Name)
	case labelled && os != label:
		return world.Because(api.CauseHostSelectorMismatch, "host %q runs %s, and the pod has the label %s=%s", host.Name,
			os, corev1.LabelOSStable, label)
	}
	return nil
}

func portCauses(c *constraint.Candidate, host *api.Host, held *usage) []world.Cause {
	var causes []world.Cause
	for _, p := range c.Pod.Spec.HostPorts {
		key, addr := splitPort(p, c.Cluster != nil)
		if !held.portTaken(key, addr) {
			continue
		}
		name := strconv.Itoa(int(key.number))
		if addr.IsValid() {
			name = net.JoinHostPort(addr.String(), name)
		}
		causes = append(causes,
			world.Because(api.CauseHostPortConflict, "port %s/%s is in use on host %q", name, key.protocol, host.Name)...)
	}
	return causes
}

// HasRoom reports whether the resources and the ports of a nomination are free on its host.
func HasRoom(w *world.World, h *world.Holding) bool {
	x, host := Constraint.In(w), w.Host(h.Host)
	c := &constraint.Candidate{
		Pod: &api.Pod{Spec: api.PodSpec{Requests: h.Requests, HostPorts: h.Ports}}, Cluster: &constraint.ClusterPod{},
	}
	return host != nil && resourceCauses(x.counted(c, host), host, x.usageOf(h.Host)) == nil &&
		portCauses(c, host, x.usageOf(h.Host)) == nil
}
