package host

import (
	"cmp"
	"maps"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// index has the usage of each host that anything is held on.
type index struct {
	usage map[string]*usage
	// hosts is true for the hosts of nodes.
	hosts map[string]bool
	// advertised counts the nodes that list each resource, and backed the DeviceClasses that stand in for it.
	advertised, backed world.Counts[corev1.ResourceName]
	// declared counts the nodes that have each feature.
	declared world.Counts[string]
}

func newIndex() *index {
	return &index{
		usage: map[string]*usage{}, hosts: map[string]bool{},
		advertised: world.Counts[corev1.ResourceName]{}, backed: world.Counts[corev1.ResourceName]{},
		declared: world.Counts[string]{},
	}
}

func (x *index) AccountObject(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *resourcev1.DeviceClass:
		x.backed.Count(corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix+obj.Name), present)
		if name := obj.Spec.ExtendedResourceName; name != nil {
			x.backed.Count(corev1.ResourceName(*name), present)
		}
	case *api.Host:
		world.SetIn(x.hosts, obj.Name, obj.Status.NodeUID != "", present)
		for _, feature := range obj.Status.Features {
			x.declared.Count(feature, present)
		}
		for name := range obj.Spec.Allocatable {
			if obj.Status.NodeUID != "" {
				x.advertised.Count(name, present)
			}
		}
	}
}

func (x *index) AccountHolding(h *world.Holding, present bool) {
	u := x.usage[h.Host]
	if u == nil {
		u = &usage{
			requests: corev1.ResourceList{}, deferred: corev1.ResourceList{}, ports: map[port]world.Counts[netip.Addr]{},
		}
		x.usage[h.Host] = u
	}
	if u.charge(h, present); u.pods == 0 {
		delete(x.usage, h.Host)
	}
}

var noUsage = &usage{}

func (x *index) usageOf(host string) *usage { return cmp.Or(x.usage[host], noUsage) }

// usage is what the pods on one host hold. It always equals the sum of their holdings.
type usage struct {
	pods               int64
	requests, deferred corev1.ResourceList
	// ports counts holders, because pods bound around berth may share a port.
	ports map[port]world.Counts[netip.Addr]
}

type port struct {
	number   int32
	protocol corev1.Protocol
}

// splitPort gives the zero address for a port held on all addresses. To Kubernetes, "::" is one address like any other.
func splitPort(p api.HostPort, inCluster bool) (port, netip.Addr) {
	protocol := p.Protocol
	if protocol == "" {
		protocol = corev1.ProtocolTCP
	}
	addr, err := netip.ParseAddr(p.HostIP)
	if addr = addr.Unmap(); err != nil || addr.IsUnspecified() && (addr.Is4() || !inCluster) {
		addr = netip.Addr{}
	}
	return port{p.Port, protocol}, addr
}

func (u *usage) charge(h *world.Holding, add bool) {
	if add {
		u.pods++
	} else {
		u.pods--
	}
	chargeResources(u.requests, h.Requests, add)
	chargeResources(u.deferred, h.Deferred, add)
	for _, p := range h.Ports {
		u.chargePort(p, h.Source != world.Own, add)
	}
}

func (u *usage) chargePort(p api.HostPort, inCluster, add bool) {
	key, addr := splitPort(p, inCluster)
	if u.ports[key] == nil {
		u.ports[key] = world.Counts[netip.Addr]{}
	}
	if u.ports[key].Count(addr, add); len(u.ports[key]) == 0 {
		delete(u.ports, key)
	}
}

func chargeResources(totals, amounts corev1.ResourceList, add bool) {
	for name, amount := range amounts {
		total := totals[name].DeepCopy()
		if add {
			total.Add(amount)
		} else {
			total.Sub(amount)
		}
		world.SetIn(totals, name, total, !total.IsZero())
	}
}

// granted is the usage as the kubelet has it, which admits a new pod ahead of the resizes that it has deferred.
func (u *usage) granted() *usage {
	if len(u.deferred) == 0 {
		return u
	}
	granted := *u
	granted.requests = maps.Clone(u.requests)
	chargeResources(granted.requests, u.deferred, false)
	return &granted
}

func (u *usage) portTaken(key port, addr netip.Addr) bool {
	holders := u.ports[key]
	return len(holders) > 0 && (!addr.IsValid() || holders[addr] > 0 || holders[netip.Addr{}] > 0)
}
