package world

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// clusterPod is all that berth knows of a pod of the cluster, and the holdings that follow from it.
type clusterPod struct {
	record       *api.Pod
	reservations []*Reservation
	seen         *Holding
	nomination   *Holding
	holdings     []*Holding
	// landed is true once the pod has been seen on a node. No Placement can land after that.
	landed bool
	// attachments are those of the latest Placement. They outlast it, for a replica that has not seen the pod's volumes.
	attachments []api.AttachedVolume
	// scheduler and user are those of the latest Placement. For a pod that named its node, the pod itself does not tell.
	scheduler string
	user      unique.Handle[string]
}

// derive counts the pod once on each host: as it is seen there, and until then by its record or a reservation.
func (p *clusterPod) derive() (holdings []*Holding) {
	add := func(h *Holding) {
		if slices.ContainsFunc(holdings, func(other *Holding) bool { return other.Host == h.Host }) {
			return
		}
		if requests, raised := p.resized(h.Requests); raised {
			h = new(*h)
			h.Requests = requests
		}
		holdings = append(holdings, h)
	}
	if p.seen != nil {
		add(p.seen)
	}
	if p.record != nil && Live(p.record) {
		add(HoldingOf(p.record))
	}
	for _, r := range p.reservations {
		if r.Write != Placement || r.Takes == nil || p.landed {
			continue
		}
		h := *r.Takes
		h.Host, h.Source, h.Namespace, h.Name, h.UID = r.Host, Reserved, r.Namespace, r.Subject, r.SubjectUID
		if h.Since = r.Time.Unix(); r.Settled {
			h.Source = Settled
		}
		add(&h)
	}
	return holdings
}

// resized raises requests to those of each resize that may have landed.
func (p *clusterPod) resized(requests corev1.ResourceList) (_ corev1.ResourceList, raised bool) {
	for _, r := range p.reservations {
		if r.Write == Resize && r.Takes != nil {
			requests, raised = Larger(requests, r.Takes.Requests), true
		}
	}
	return requests, raised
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
	if p.record == nil && p.seen == nil && p.nomination == nil && len(p.reservations) == 0 {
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

func (w *World) accountReservation(r *Reservation, present bool) {
	if r.Write == DeviceAllocation {
		return
	}
	w.changeClusterPod(r.SubjectUID, func(p *clusterPod) {
		if !present {
			p.reservations = slices.DeleteFunc(p.reservations, func(other *Reservation) bool { return other == r })
			return
		}
		if p.reservations = append(p.reservations, r); r.Write == Placement && r.Takes != nil {
			p.attachments, p.scheduler = r.Takes.Attachments, unique.Make(r.Scheduler).Value()
			p.user = unique.Make(userOf(r.Writer))
		}
	})
}

// SeePod says what a pod of the cluster is seen to hold, or to be nominated for; nil means nothing.
func (w *World) SeePod(uid types.UID, seen *Holding) {
	w.changeClusterPod(uid, func(p *clusterPod) {
		if p.nomination != nil {
			w.nominations.Set(p.nomination.Host, p.nomination, false)
			if seen == nil || seen.Source != Nominated || seen.Host != p.nomination.Host {
				delete(w.unusedSince, uid)
			}
		}
		if p.seen, p.nomination = seen, nil; seen != nil && seen.Source == Nominated {
			p.seen, p.nomination = nil, seen
			w.nominations.Set(seen.Host, seen, true)
		}
		p.landed = p.landed || p.seen != nil
	})
}

// Record returns the record of the cluster pod with that UID, or nil.
func (w *World) Record(uid types.UID) *api.Pod {
	if p := w.clusterPods[uid]; p != nil {
		return p.record
	}
	return nil
}

// ReservationsOf lists those of the cluster pod with that UID. The list is the world's own.
func (w *World) ReservationsOf(uid types.UID) []*Reservation {
	if p := w.clusterPods[uid]; p != nil {
		return p.reservations
	}
	return nil
}

// RequestsOf is what a cluster pod may request by now, given the resizes that have been let through.
func (w *World) RequestsOf(pod *api.Pod) corev1.ResourceList {
	requests, _ := cmp.Or(w.clusterPods[pod.UID], &clusterPod{}).resized(pod.Spec.Requests)
	return requests
}

// AttachmentsOf gives the volumes that the cluster pod with that UID was found to have when it was placed.
func (w *World) AttachmentsOf(uid types.UID) []api.AttachedVolume {
	switch p := w.clusterPods[uid]; {
	case p == nil:
		return nil
	case p.record != nil && Live(p.record):
		return p.record.Status.ClusterPod.Attachments
	default:
		return p.attachments
	}
}

// SchedulerOf names whoever chose the host of a holding. It is empty if that was through berth's own API.
func (w *World) SchedulerOf(h *Holding) string {
	if p := w.clusterPods[h.UID]; p != nil && p.scheduler != "" {
		return p.scheduler
	}
	return h.Scheduler
}

// ByAnotherUser reports whether a holding's pod is known to have been placed by someone else than a Writer's user.
func (w *World) ByAnotherUser(h *Holding, writer string) bool {
	p := w.clusterPods[h.UID]
	return p != nil && p.user != unique.Handle[string]{} && p.user.Value() != userOf(writer)
}

func userOf(writer string) string {
	parts := strings.SplitN(writer, "/", 3)
	return parts[len(parts)-1]
}

// SeenOn names the host on which any replica has seen the cluster pod with that UID to be live, if there is one.
func (w *World) SeenOn(uid types.UID) string {
	for _, h := range w.HoldingsOf(uid) {
		if h.Source == Seen || h.Source == Settled {
			return h.Host
		}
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

// Landed reports whether the pod of a holding is known to have reached its host.
func (w *World) Landed(h *Holding) bool {
	return h.Source != Reserved && h.Source != Nominated &&
		(h.Source != Recorded || w.Record(h.UID).Status.ClusterPod.Delivery == api.DeliveryDelivered)
}

// LandedOn lists the cluster pods that count on a host, and are known to have reached it.
func (w *World) LandedOn(host string) (landed []types.UID) {
	for h := range w.clusterHoldings[host] {
		if w.Landed(h) {
			landed = append(landed, h.UID)
		}
	}
	return landed
}
