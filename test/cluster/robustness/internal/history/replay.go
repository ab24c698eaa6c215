package history

import (
	"errors"
	"fmt"
	"slices"
)

// The ways in which a history fails.
var (
	ErrOverfilled   = errors.New("a node is overfilled")
	ErrPortShared   = errors.New("a port is shared")
	ErrDeviceShared = errors.New("a device is shared")
	ErrAttachLimit  = errors.New("an attach limit is passed")
	ErrAntiAffinity = errors.New("anti-affinity is broken")
	ErrEvicted      = errors.New("a pod was evicted without a right to")
	ErrLateLanding  = errors.New("a pod landed after its room was released")
	ErrUncommitted  = errors.New("a pod landed that berth had not committed")
	ErrFalseAnswer  = errors.New("an answer differs from what was stored")
	ErrSurprise     = errors.New("the API allows no such reply")
	ErrLeftOver     = errors.New("something is left over at rest")
	ErrUsage        = errors.New("berth's usage differs from the cluster's")
	ErrTooLittle    = errors.New("there was too little traffic to prove anything")
)

// Replay checks each revision as it comes, and the answers once all have come.
type Replay struct {
	Objects
	Tally Tally

	calls []Call
	// lives has every pod that there ever was, by UID.
	lives map[string]*life
	// joined has the revision at which each node was last created, and lastSeen its last state.
	joined   map[string]int64
	lastSeen map[string]*Node
	// committed has, for each tag, the records of the first revision that stored it.
	committed map[int][]*Record
	failures  []error
}

// life is what has happened to one pod.
type life struct {
	// first is the pod as it was created, and nil until then.
	first *Pod
	// landed and ended are revisions. A pod has ended once it is finished, terminating or gone.
	landed, ended int64
	node          string
	// pinned is true of a pod that was created on its node, and early if that node may not have existed then.
	pinned, early bool
	// expected has the nodes on which berth has ever kept room for the pod.
	expected []string
	// released has the tags of its bindings that were released, and not committed again.
	released map[int]bool
	// preemptors has the tags of the commits that made it a victim.
	preemptors              []int
	deleteWithGang, evicted bool
}

// NewReplay returns the replay of an empty etcd.
func NewReplay() *Replay {
	return &Replay{
		Tally: Tally{}, lives: map[string]*life{}, joined: map[string]int64{}, lastSeen: map[string]*Node{},
		committed: map[int][]*Record{},
	}
}

func (r *Replay) life(uid string) *life {
	if r.lives[uid] == nil {
		r.lives[uid] = &life{released: map[int]bool{}}
	}
	return r.lives[uid]
}

// fail keeps the first failure of each kind. The later ones mostly follow from it.
func (r *Replay) fail(kind error, format string, args ...any) {
	if !errors.Is(r.Err(), kind) {
		r.failures = append(r.failures, fmt.Errorf("%w: "+format, append([]any{kind}, args...)...))
	}
}

// Err returns the failures so far.
func (r *Replay) Err() error { return errors.Join(r.failures...) }

// Apply checks one revision.
func (r *Replay) Apply(change Objects) {
	before := r.Clone()
	r.apply(change)
	r.Tally["revisions"]++
	for name, node := range change.Nodes {
		r.nodeChanged(name, before.Nodes[name], node)
	}
	for name, record := range change.Records {
		r.recordChanged(before.Records[name], record)
	}
	for _, reservation := range change.Reservations {
		if reservation != nil && reservation.Node != "" {
			l := r.life(reservation.Subject)
			l.expected = append(l.expected, reservation.Node)
		}
	}
	r.noteCommits(change)
	for name, pod := range change.Pods {
		r.podChanged(before.Pods[name], pod)
	}
	for name, claim := range change.Claims {
		if claim != nil && len(claim.Devices) > 0 {
			r.checkDevices(name, claim)
		}
	}
}

func (r *Replay) nodeChanged(name string, old, node *Node) {
	switch {
	case node == nil:
		r.Tally["nodes deleted"]++
		return
	case old == nil:
		r.Tally.countIf("nodes back", r.joined[name] > 0)
		r.joined[name] = r.Revision
	default:
		r.Tally.countIf("nodes cordoned", node.Cordoned && !old.Cordoned)
	}
	r.lastSeen[name] = node
}

func (r *Replay) recordChanged(old, record *Record) {
	if record == nil {
		return
	}
	l := r.life(record.PodUID)
	if record.Undelivered() {
		l.expected = append(l.expected, record.Node)
	}
	l.released[record.Tag], l.deleteWithGang = record.Delivery == Released, l.deleteWithGang || record.DeleteWithGang
	if record.Delivery == Released && (old == nil || old.Delivery != Released) {
		r.Tally["releases"]++
		r.Tally["released "+record.Reason]++
	}
	for _, uid := range record.Victims {
		if victim := r.life(uid); !slices.Contains(victim.preemptors, record.Tag) {
			victim.preemptors = append(victim.preemptors, record.Tag)
		}
	}
}

func (r *Replay) noteCommits(change Objects) {
	fresh := Where(change.Records, func(record *Record) bool {
		return record != nil && record.Tag != 0 && r.committed[record.Tag] == nil
	})
	for _, record := range fresh {
		r.committed[record.Tag] = append(r.committed[record.Tag], record)
	}
}

func (r *Replay) podChanged(old, pod *Pod) {
	if pod == nil {
		r.life(old.UID).end(r.Revision)
		return
	}
	l := r.life(pod.UID)
	if l.first == nil {
		l.first, l.pinned = pod, pod.Node != ""
		l.early = l.pinned && (r.Nodes[pod.Node] == nil || r.joined[pod.Node] > pod.Sent)
	}
	if pod.Finished || pod.Terminating {
		l.end(r.Revision)
	}
	if pod.Node != "" && l.landed == 0 {
		l.landed, l.node = r.Revision, pod.Node
		r.Tally["landings"]++
		r.checkExpected(pod)
		r.checkFit(pod)
	}
	if pod.Evicted && !l.evicted {
		l.evicted = true
		r.Tally["evictions"]++
		if l.preemptors == nil && !l.deleteWithGang {
			r.fail(ErrEvicted, "revision %d: no commit has made %s a victim", r.Revision, pod.Name)
		}
	}
}

func (l *life) end(revision int64) {
	if l.ended == 0 {
		l.ended = revision
	}
}

// checkExpected demands that berth keeps room for a pod at the revision at which it lands.
func (r *Replay) checkExpected(pod *Pod) {
	l, record := r.life(pod.UID), r.RecordOf(pod.UID)
	switch {
	case !slices.Contains(l.expected, pod.Node):
		r.fail(ErrUncommitted, "revision %d: %s on %s", r.Revision, pod.Name, pod.Node)
	case !r.Expects(pod.UID, pod.Node) || pod.Tag != 0 && l.released[pod.Tag]:
		r.fail(ErrLateLanding, "revision %d: %s on %s with the tag %d, and its record is %+v", r.Revision, pod.Name,
			pod.Node, pod.Tag, record)
	}
}
