package world

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// clusterPod is the two things that berth may know of a pod of the cluster, and the holdings that follow from them.
type clusterPod struct {
	record     *api.Pod
	seen       *Holding
	nomination *Holding
	holdings   []*Holding
}

// derive counts the pod once on each host: by its record until it is seen there, and then as it is seen.
func (p *clusterPod) derive() []*Holding {
	var holdings []*Holding
	if p.seen != nil {
		holdings = append(holdings, p.seen)
	}
	if p.record == nil {
		return holdings
	}
	add := func(host string, source Source) {
		if !slices.ContainsFunc(holdings, func(h *Holding) bool { return h.Host == host }) {
			h := HoldingOf(p.record)
			h.Host, h.Source = host, source
			holdings = append(holdings, h)
		}
	}
	if Live(p.record) && p.record.Status.ClusterPod.Delivery != api.DeliveryHeld {
		add(p.record.Spec.Host, Recorded)
	}
	for _, hold := range p.record.Status.ClusterPod.Holds {
		add(hold.Host, Held)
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
		if !slices.Contains(p.holdings, h) && w.counts(h) {
			w.accountHolding(h, false)
		}
	}
	for _, h := range p.holdings {
		if !slices.Contains(before, h) {
			w.accountHolding(h, true)
		}
	}
	if p.record == nil && p.seen == nil && p.nomination == nil {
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

// SeePod says what a pod of the cluster is seen to hold, or to be nominated for; nil means nothing.
func (w *World) SeePod(uid types.UID, seen *Holding) {
	w.changeClusterPod(uid, func(p *clusterPod) {
		if p.nomination != nil {
			w.nominations.Set(p.nomination.Host, p.nomination, false)
		}
		if p.seen, p.nomination = seen, nil; seen != nil && seen.Source == Nominated {
			p.seen, p.nomination = nil, seen
			w.nominations.Set(seen.Host, seen, true)
		}
	})
}

// NominatedOn lists the nominations for a host, except of pods that have been given room since.
func (w *World) NominatedOn(host string) (nominations []*Holding) {
	for h := range w.nominations[host] {
		if len(w.clusterPods[h.UID].holdings) == 0 {
			nominations = append(nominations, h)
		}
	}
	return nominations
}

// Nominations is NominatedOn for all hosts.
func (w *World) Nominations() (nominations []*Holding) {
	for host := range w.nominations {
		nominations = append(nominations, w.NominatedOn(host)...)
	}
	return nominations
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

// HoldingsOf lists what the cluster pods with those UIDs hold.
func (w *World) HoldingsOf(uids ...types.UID) (holdings []*Holding) {
	for _, uid := range uids {
		if p := w.clusterPods[uid]; p != nil {
			holdings = append(holdings, p.holdings...)
		}
	}
	return holdings
}

// LandedOn lists the cluster pods that count on a host, and are known to have reached it.
func (w *World) LandedOn(host string) (landed []types.UID) {
	for h := range w.clusterHoldings[host] {
		if h.Source == Seen || h.Source == Recorded && w.Record(h.UID).Status.ClusterPod.Delivery == api.DeliveryDelivered {
			landed = append(landed, h.UID)
		}
	}
	return landed
}
