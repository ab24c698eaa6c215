// Package history checks berth's promises for real pods. It replays the revisions of an etcd that kube-apiserver and
// berth share, so that their writes have one order. It imports nothing of berth.
package history

import (
	"maps"
	"slices"
)

// Pod is a pod of the cluster.
type Pod struct {
	UID, Name, Node string
	// CPU is in thousandths.
	CPU      int64
	Priority int32
	Ports    []int32
	// Volumes names claims, each of which is bound to a CSI volume of its own.
	Volumes     []string
	DeviceClaim string
	Labels      map[string]string
	Avoids      []Term

	Finished, Terminating bool
	// Evicted is true once berth has marked the pod as disrupted, or has deleted it.
	Evicted bool
	// Tag is that of the berth binding whose annotation the pod has.
	Tag int
	// Sent is a revision from before the pod's creation was sent.
	Sent int64
}

// Live reports whether the pod takes room on a node.
func (p *Pod) Live() bool { return p.Node != "" && !p.Finished }

// Term is a required anti-affinity to the pods that have some labels.
type Term struct {
	Labels      map[string]string
	TopologyKey string
}

// Node is a node of the cluster.
type Node struct {
	CPU, Pods int64
	Labels    map[string]string
	Cordoned  bool
}

// Claim is a ResourceClaim.
type Claim struct {
	UID, Name string
	Devices   []string
	// Pod is the UID of the pod that it is reserved for.
	Pod string
}

// Delivery is the state of a record.
type Delivery string

// The states.
const (
	Pending   Delivery = "Pending"
	Delivered Delivery = "Delivered"
	Releasing Delivery = "Releasing"
	Released  Delivery = "Released"
)

// Record is what berth stores for a pod.
type Record struct {
	Name, PodName, PodUID, Node string
	Delivery                    Delivery
	Reason                      string
	Finished                    bool
	// Victims has UIDs.
	Victims []string
	// DeleteWithGang is true if the pod's gang is broken, and its set asked for it to be deleted then.
	DeleteWithGang bool
	Tag            int
}

// Undelivered reports whether berth may still send the binding, or may have one in flight.
func (r *Record) Undelivered() bool { return r.Delivery == Pending || r.Delivery == Releasing }

// Reservation is the room that berth keeps for a write that the guard has let through.
type Reservation struct {
	// Subject is the UID of a pod or a claim. Node is empty for a claim.
	Subject, Node string
}

// Usage is what the pods on a node take.
type Usage struct{ CPU, Pods int64 }

// Objects is the state of etcd, or what one revision changed. In a change, nil is a deletion.
// An object is never edited in place.
type Objects struct {
	Revision int64
	// The cluster's, by name.
	Pods         map[string]*Pod   `json:",omitempty"`
	Nodes        map[string]*Node  `json:",omitempty"`
	Claims       map[string]*Claim `json:",omitempty"`
	AttachLimits map[string]*int   `json:",omitempty"`
	// berth's, by name.
	Records      map[string]*Record      `json:",omitempty"`
	Hosts        map[string]*Usage       `json:",omitempty"`
	Reservations map[string]*Reservation `json:",omitempty"`
}

func (o *Objects) apply(change Objects) {
	o.Revision = change.Revision
	merge(&o.Pods, change.Pods)
	merge(&o.Nodes, change.Nodes)
	merge(&o.Claims, change.Claims)
	merge(&o.AttachLimits, change.AttachLimits)
	merge(&o.Records, change.Records)
	merge(&o.Hosts, change.Hosts)
	merge(&o.Reservations, change.Reservations)
}

func merge[T any](state *map[string]*T, change map[string]*T) {
	if *state == nil {
		*state = map[string]*T{}
	}
	maps.Copy(*state, change)
	for name, object := range change {
		if object == nil {
			delete(*state, name)
		}
	}
}

// Clone returns a state that later revisions leave alone.
func (o *Objects) Clone() (clone Objects) {
	clone.apply(*o)
	return clone
}

// Where lists the objects that pass a test, in the order of their names.
func Where[T any](objects map[string]*T, passes func(*T) bool) (found []*T) {
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if passes(objects[name]) {
			found = append(found, objects[name])
		}
	}
	return found
}

// LiveOn lists the pods that take room on a node.
func (o *Objects) LiveOn(node string) []*Pod {
	return Where(o.Pods, func(p *Pod) bool { return p.Live() && p.Node == node })
}

// UsageOf adds up some pods.
func UsageOf(pods []*Pod) (usage Usage) {
	for _, pod := range pods {
		usage.CPU, usage.Pods = usage.CPU+pod.CPU, usage.Pods+1
	}
	return usage
}

// RecordOf returns the record of the pod with that UID, or nil.
func (o *Objects) RecordOf(uid string) *Record {
	for _, record := range o.Records {
		if record.PodUID == uid {
			return record
		}
	}
	return nil
}

// Expects reports whether berth keeps room on a node for the pod with that UID, or without a node devices for a claim.
func (o *Objects) Expects(uid, node string) bool {
	record := o.RecordOf(uid)
	return record != nil && record.Undelivered() && record.Node == node ||
		Where(o.Reservations, func(r *Reservation) bool { return *r == Reservation{uid, node} }) != nil
}
