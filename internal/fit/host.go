package fit

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// hostCauses lists everything about the host itself that keeps the pod off it.
func hostCauses(w *World, s *subject, host *api.Host, via route) []Cause {
	held := w.usageOf(host.Name)
	return slices.Concat(
		taintCauses(s.pod, host, via),
		selectorCauses(s, host),
		resourceCauses(s.pod, host, held),
		portCauses(s.pod, host, held),
	)
}

func selectorCauses(s *subject, host *api.Host) []Cause {
	if s.cluster != nil && s.cluster.Selects != nil && !s.cluster.Selects(host) {
		return []Cause{
			cause(api.CauseHostSelectorMismatch,
				"host %q does not match the pod's node selector or required node affinity", host.Name),
		}
	}
	if wanted := s.pod.Spec.HostSelector; !selector(wanted).Matches(labels.Set(host.Labels)) {
		return []Cause{
			cause(api.CauseHostSelectorMismatch, "host %q does not match the pod's hostSelector %s", host.Name,
				metav1.FormatLabelSelector(wanted)),
		}
	}
	return nil
}

// selector matches everything if absent. One that validation would have refused matches nothing.
func selector(s *metav1.LabelSelector) labels.Selector {
	if s == nil {
		return labels.Everything()
	}
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

func resourceCauses(pod *api.Pod, host *api.Host, held *usage) []Cause {
	var causes []Cause
	check := func(name corev1.ResourceName, requested, used resource.Quantity) {
		free := host.Spec.Allocatable[name].DeepCopy()
		free.Sub(used)
		if requested.IsZero() || requested.Cmp(free) <= 0 {
			return
		}
		if free.Sign() < 0 {
			free.Set(0)
		}
		causes = append(causes, cause(api.CauseInsufficientResource,
			"host %q has too little %s: requested %s, free %s", host.Name, name, requested.String(), free.String()))
	}
	for name, requested := range pod.Spec.Requests {
		check(name, requested, held.requests[name])
	}
	if _, limited := host.Spec.Allocatable[corev1.ResourcePods]; limited {
		check(corev1.ResourcePods, *resource.NewQuantity(1, resource.DecimalSI),
			*resource.NewQuantity(held.pods, resource.DecimalSI))
	}
	slices.SortFunc(causes, func(a, b Cause) int { return cmp.Compare(a.Message, b.Message) })
	return causes
}

func portCauses(pod *api.Pod, host *api.Host, held *usage) []Cause {
	var causes []Cause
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
			cause(api.CauseHostPortConflict, "port %s/%s is in use on host %q", name, key.protocol, host.Name))
	}
	return causes
}

// Misreports reports whether a host's status.allocated is out of date.
func (w *World) Misreports(name string) bool {
	host := w.Host(name)
	return host != nil && !maps.EqualFunc(host.Status.Allocated, w.Allocated(name), resource.Quantity.Equal)
}

// reportHost brings a host's status.allocated up to date.
func reportHost(tx *Tx, name string) {
	if !tx.World.Misreports(name) {
		return
	}
	next := *tx.Host(name)
	next.Status.Allocated = tx.World.lists.share(tx.World.Allocated(name))
	tx.Put(&next)
}
