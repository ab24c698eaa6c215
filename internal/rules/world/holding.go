package world

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Holding is what one pod has on one host, however it came to have it. Once in a world it is never changed.
// The fields with a name in JSON are stored, in a Reservation.
type Holding struct {
	Host   string `json:"-"`
	Source Source `json:"-"`
	// Namespace, Name and UID are the pod's own, also if it is a record that holds for it.
	Namespace string    `json:"-"`
	Name      string    `json:"-"`
	UID       types.UID `json:"-"`

	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Deferred is the part of Requests that the pod's kubelet has put off granting.
	Deferred corev1.ResourceList `json:"-"`
	Ports    []api.HostPort      `json:"ports,omitempty"`
	// Claims names Claims, VolumeClaims PersistentVolumeClaims, and DeviceClaims ResourceClaims.
	Claims       []string             `json:"-"`
	VolumeClaims []string             `json:"volumeClaims,omitempty"`
	DeviceClaims []string             `json:"deviceClaims,omitempty"`
	Attachments  []api.AttachedVolume `json:"attachments,omitempty"`
	Disks        []api.InlineDisk     `json:"disks,omitempty"`
	Priority     int32                `json:"priority,omitempty"`

	// These are set for a pod of the cluster only.
	Labels       map[string]string        `json:"labels,omitempty"`
	AntiAffinity []corev1.PodAffinityTerm `json:"antiAffinity,omitempty"`
	Terminating  bool                     `json:"-"`
	// Scheduler is the one that the pod names. Since is when it was placed or reserved, in the cluster's Unix seconds.
	Scheduler string `json:"-"`
	Since     int64  `json:"-"`
}

// Source says how berth knows of a holding.
type Source int

// The sources.
const (
	// Own is a live pod of berth's own.
	Own Source = iota
	// Recorded is a binding of a cluster pod that is not seen on that host yet.
	Recorded
	// Reserved is a write that the guard let through, and that may or may not land.
	Reserved
	// Settled is such a write that has landed, and that this replica has not seen yet.
	Settled
	// Seen is a live pod as the cluster reports it.
	Seen
	// Nominated is room that a scheduler has made for a pod. It counts only within With.
	Nominated
)

// Finished reports whether a pod is in a final phase.
func Finished(pod *api.Pod) bool {
	return pod.Status.Phase == api.PodSucceeded || pod.Status.Phase == api.PodFailed
}

// Live reports whether a pod holds capacity.
func Live(pod *api.Pod) bool { return pod.Spec.Host != "" && !Finished(pod) }

// HoldingOf is what a pod or a record has on its host while it is live.
func HoldingOf(pod *api.Pod) *Holding {
	h := &Holding{
		Host: pod.Spec.Host, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID,
		Requests: pod.Spec.Requests, Ports: pod.Spec.HostPorts, Claims: pod.Spec.Claims, Priority: pod.Spec.Priority,
	}
	if of := pod.Status.ClusterPod; of != nil {
		h.Source, h.Name, h.UID, h.VolumeClaims = Recorded, of.Name, of.UID, of.VolumeClaims
		h.Labels, h.AntiAffinity, h.Attachments, h.Disks = of.Labels, of.AntiAffinity, of.Attachments, of.Disks
		h.DeviceClaims = of.DeviceClaims
	}
	return h
}

func (w *World) accountPod(pod *api.Pod, present bool) {
	if Live(pod) {
		w.podsOnHost.Set(pod.Spec.Host, pod, present)
	}
	switch {
	case pod.Status.ClusterPod != nil:
		w.accountRecord(pod, present)
	case Live(pod):
		w.accountHolding(HoldingOf(pod), present)
	}
}

func (w *World) accountHolding(h *Holding, present bool) {
	if h.Source != Own {
		w.clusterHoldings.Set(h.Host, h, present)
	}
	for _, index := range w.indexes {
		index.AccountHolding(h, present)
	}
}

func (w *World) counts(h *Holding) bool {
	_, counts := w.clusterHoldings[h.Host][h]
	return counts
}

// HoldingsOn lists what is held on a host, in no order.
func (w *World) HoldingsOn(host string) []*Holding {
	holdings := slices.Collect(maps.Keys(w.clusterHoldings[host]))
	for pod := range w.PodsOn(host) {
		if pod.Status.ClusterPod == nil {
			holdings = append(holdings, HoldingOf(pod))
		}
	}
	return holdings
}

// Without runs a function while some holdings of cluster pods do not count.
// Those that it makes anew, by an edit of their records, do.
func (w *World) Without(holdings []*Holding, run func()) {
	var aside []*Holding
	defer func() {
		for _, h := range aside {
			if slices.Contains(w.HoldingsOf(h.UID), h) {
				w.accountHolding(h, true)
			}
		}
	}()
	for _, h := range holdings {
		if w.counts(h) {
			w.accountHolding(h, false)
			aside = append(aside, h)
		}
	}
	run()
}

// With runs a function while some nominations count.
func (w *World) With(nominations []*Holding, run func()) {
	for _, h := range nominations {
		w.accountHolding(h, true)
		defer w.accountHolding(h, false)
	}
	run()
}
