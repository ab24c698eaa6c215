package fit

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Footprint is what one pod holds on a host.
type Footprint struct {
	Host     string
	Requests corev1.ResourceList
	Ports    []api.HostPort
	// VolumeClaims names PersistentVolumeClaims in the Namespace.
	Namespace    string
	VolumeClaims []string
}

func footprintOf(pod *api.Pod) *Footprint {
	f := &Footprint{Host: pod.Spec.Host, Requests: pod.Spec.Requests, Ports: pod.Spec.HostPorts}
	if pod.Status.ClusterPod != nil {
		f.Namespace, f.VolumeClaims = pod.Namespace, pod.Status.ClusterPod.VolumeClaims
	}
	return f
}

// usage is what the pods on one host hold. It always equals the sum of their footprints.
type usage struct {
	pods     int64
	requests corev1.ResourceList
	// ports counts holders, because pods bound around berth may share a port.
	ports map[port]map[netip.Addr]int
}

type port struct {
	number   int32
	protocol corev1.Protocol
}

// splitPort gives the zero address for a port held on all addresses.
func splitPort(p api.HostPort) (port, netip.Addr) {
	protocol := p.Protocol
	if protocol == "" {
		protocol = corev1.ProtocolTCP
	}
	addr, err := netip.ParseAddr(p.HostIP)
	if addr = addr.Unmap(); err != nil || addr.IsUnspecified() {
		addr = netip.Addr{}
	}
	return port{p.Port, protocol}, addr
}

// Finished reports whether a pod is in a final phase.
func Finished(pod *api.Pod) bool {
	return pod.Status.Phase == api.PodSucceeded || pod.Status.Phase == api.PodFailed
}

// Live reports whether a pod holds capacity.
func Live(pod *api.Pod) bool { return pod.Spec.Host != "" && !Finished(pod) }

func (w *World) accountPod(key Key, pod *api.Pod, present bool) {
	if Live(pod) {
		w.podsOnHost.set(pod.Spec.Host, key, present)
		for _, name := range pod.Spec.Claims {
			w.claimUsers.set(ClaimKey(pod.Namespace, name), key, present)
		}
	}
	if pod.Status.ClusterPod != nil {
		w.accountRecord(pod, present)
		w.accountGang(key, pod, present)
		w.volumes.accountReservations(key, pod, present)
	} else if Live(pod) {
		w.charge(footprintOf(pod), present)
	}
}

func (w *World) accountRecord(record *api.Pod, present bool) {
	uid := record.Status.ClusterPod.UID
	w.chargeClusterPod(uid, false)
	if present {
		w.records[uid] = record
	} else if w.records[uid] == record {
		delete(w.records, uid)
	}
	w.chargeClusterPod(uid, true)
}

// SetFootprint says what a pod of the cluster is seen to hold; nil means nothing.
func (w *World) SetFootprint(uid types.UID, footprint *Footprint) {
	w.chargeClusterPod(uid, false)
	if footprint != nil {
		w.footprints[uid] = footprint
	} else {
		delete(w.footprints, uid)
	}
	w.chargeClusterPod(uid, true)
}

// Record returns the record of the cluster pod with that UID, or nil.
func (w *World) Record(uid types.UID) *api.Pod { return w.records[uid] }

// chargeClusterPod counts a cluster pod once: by its record until it is seen on the record's host, then as it is seen.
func (w *World) chargeClusterPod(uid types.UID, add bool) {
	seen, record := w.footprints[uid], w.records[uid]
	if seen != nil {
		w.charge(seen, add)
	}
	if record != nil && Live(record) && (seen == nil || seen.Host != record.Spec.Host) {
		w.charge(footprintOf(record), add)
	}
}

func (w *World) charge(f *Footprint, add bool) {
	u := w.usage[f.Host]
	if u == nil {
		u = &usage{requests: corev1.ResourceList{}, ports: map[port]map[netip.Addr]int{}}
		w.usage[f.Host] = u
	}
	step := 1
	if !add {
		step = -1
	}
	u.pods += int64(step)
	for name, amount := range f.Requests {
		u.chargeResource(name, amount, add)
	}
	for _, p := range f.Ports {
		u.chargePort(p, step)
	}
	w.volumes.countUsers(f, step)
	if u.pods == 0 {
		delete(w.usage, f.Host)
	}
	w.changedHosts[f.Host] = struct{}{}
}

func (u *usage) chargeResource(name corev1.ResourceName, amount resource.Quantity, add bool) {
	total := u.requests[name].DeepCopy()
	if add {
		total.Add(amount)
	} else {
		total.Sub(amount)
	}
	if total.IsZero() {
		delete(u.requests, name)
		return
	}
	u.requests[name] = total
}

func (u *usage) chargePort(p api.HostPort, step int) {
	key, addr := splitPort(p)
	if u.ports[key] == nil {
		u.ports[key] = map[netip.Addr]int{}
	}
	if u.ports[key][addr] += step; u.ports[key][addr] == 0 {
		delete(u.ports[key], addr)
	}
	if len(u.ports[key]) == 0 {
		delete(u.ports, key)
	}
}

func (u *usage) portTaken(p api.HostPort) bool {
	key, addr := splitPort(p)
	holders := u.ports[key]
	return len(holders) > 0 && (!addr.IsValid() || holders[addr] > 0 || holders[netip.Addr{}] > 0)
}

var noUsage = &usage{}

func (w *World) usageOf(host string) *usage {
	if u := w.usage[host]; u != nil {
		return u
	}
	return noUsage
}

// Allocated is what the pods on a host hold in total, or nil if there are none.
func (w *World) Allocated(host string) corev1.ResourceList {
	u := w.usage[host]
	if u == nil {
		return nil
	}
	allocated := u.requests.DeepCopy()
	allocated[corev1.ResourcePods] = *resource.NewQuantity(u.pods, resource.DecimalSI)
	return allocated
}

// TakeChangedHosts names the hosts whose object or usage may have changed since the last call.
func (w *World) TakeChangedHosts() []string {
	names := slices.Collect(maps.Keys(w.changedHosts))
	w.changedHosts = map[string]struct{}{}
	return names
}
