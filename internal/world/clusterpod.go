package world

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// clusterPod is the two things that berth may know of a pod of the cluster, and the holdings that follow from them.
type clusterPod struct {
	record   *api.Pod
	seen     *Holding
	holdings []*Holding
}

// derive counts the pod once on each host: by its record until it is seen there, and then as it is seen.
func (p *clusterPod) derive() []*Holding {
	var holdings []*Holding
	if p.seen != nil {
		holdings = append(holdings, p.seen)
	}
	if p.record != nil && Live(p.record) && (p.seen == nil || p.seen.Host != p.record.Spec.Host) {
		holdings = append(holdings, HoldingOf(p.record))
	}
	return holdings
}

func (w *World) changeClusterPod(uid types.UID, change func(*clusterPod)) {
	p := w.clusterPods[uid]
	if p == nil {
		p = &clusterPod{}
		w.clusterPods[uid] = p
	}
	change(p)
	before := p.holdings
	p.holdings = p.derive()
	for _, h := range before {
		if !slices.Contains(p.holdings, h) {
			w.accountHolding(h, false)
		}
	}
	for _, h := range p.holdings {
		if !slices.Contains(before, h) {
			w.accountHolding(h, true)
		}
	}
	if p.record == nil && p.seen == nil {
		delete(w.clusterPods, uid)
	}
}

func (w *World) accountRecord(record *api.Pod, present bool) {
	w.changeClusterPod(record.Status.ClusterPod.UID, func(p *clusterPod) {
		if present {
			p.record = record
		} else if p.record == record {
			p.record = nil
		}
	})
}

// SeePod says what a pod of the cluster is seen to hold; nil means nothing.
func (w *World) SeePod(uid types.UID, seen *Holding) {
	w.changeClusterPod(uid, func(p *clusterPod) { p.seen = seen })
}

// Record returns the record of the cluster pod with that UID, or nil.
func (w *World) Record(uid types.UID) *api.Pod {
	if p := w.clusterPods[uid]; p != nil {
		return p.record
	}
	return nil
}

// SeenOn names the host on which the cluster pod with that UID is seen to be live, if any.
func (w *World) SeenOn(uid types.UID) string {
	if p := w.clusterPods[uid]; p != nil && p.seen != nil {
		return p.seen.Host
	}
	return ""
}

// HoldingsOf lists what the cluster pod with that UID holds. The list belongs to the world.
func (w *World) HoldingsOf(uid types.UID) []*Holding {
	if p := w.clusterPods[uid]; p != nil {
		return p.holdings
	}
	return nil
}
