package delivery

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// grace is how long an undelivered record is left to the replica that committed it, if that shows no sign of life.
	grace = 2 * time.Second
	// adoptAtOnce bounds the adopted records of a namespace that have got no further. If it is the cluster that holds
	// the others up, and not a dead replica, adopting more would only add to its load.
	adoptAtOnce = 16
	// adoptionPatience is how long one such record counts, so that a few that cannot move do not hide the rest.
	adoptionPatience = time.Minute
)

// backlog is the undelivered records of one namespace that other replicas committed.
type backlog struct {
	// arrived has when each was first seen.
	arrived map[types.UID]time.Time
	// progressAt is when another replica last settled one, and frontier is the latest arrival among those.
	progressAt, frontier time.Time
	// neglected is as of the last survey. adopted has when each was taken that has got no further since.
	neglected []types.UID
	adopted   map[types.UID]time.Time
}

// backlogs holds no empty backlog for longer than until the next survey.
type backlogs map[string]*backlog

func (all backlogs) add(pod podRef, now time.Time) {
	if all[pod.namespace] == nil {
		all[pod.namespace] = &backlog{arrived: map[types.UID]time.Time{}, adopted: map[types.UID]time.Time{}}
	}
	all[pod.namespace].arrived[pod.uid] = now
}

// take says that the record is this replica's own.
func (all backlogs) take(pod podRef) {
	if b := all[pod.namespace]; b != nil {
		delete(b.arrived, pod.uid)
	}
}

func (all backlogs) settled(pod podRef, now time.Time) {
	b := all[pod.namespace]
	if b == nil {
		return
	}
	if arrived, others := b.arrived[pod.uid]; others {
		if b.progressAt = now; arrived.After(b.frontier) {
			b.frontier = arrived
		}
	}
	delete(b.arrived, pod.uid)
	delete(b.adopted, pod.uid)
}

// survey finds the records that no other replica seems to be coming to, and returns those to adopt now. Each replica
// delivers a namespace in order, so a record is neglected only when deliveries there have stopped, or have passed it
// by.
func (all backlogs) survey(now time.Time) (adopt []podRef) {
	for namespace, b := range all {
		maps.DeleteFunc(b.adopted, func(_ types.UID, at time.Time) bool { return now.Sub(at) > adoptionPatience })
		if len(b.arrived)+len(b.adopted) == 0 {
			delete(all, namespace)
			continue
		}
		stalled := now.Sub(b.progressAt) > grace
		b.neglected = nil
		for uid, arrived := range b.arrived {
			if due := arrived.Add(grace); now.After(due) && (stalled || b.frontier.After(due)) {
				b.neglected = append(b.neglected, uid)
			}
		}
		adopt = append(adopt, b.adopt(namespace, now)...)
	}
	return adopt
}

// advanced says that a look at a record met no error, and returns those to adopt in its place.
func (all backlogs) advanced(pod podRef, now time.Time) []podRef {
	b := all[pod.namespace]
	if b == nil {
		return nil
	}
	delete(b.adopted, pod.uid)
	return b.adopt(pod.namespace, now)
}

func (b *backlog) adopt(namespace string, now time.Time) (adopt []podRef) {
	for ; len(b.neglected) > 0 && len(b.adopted) < adoptAtOnce; b.neglected = b.neglected[1:] {
		uid := b.neglected[0]
		if _, open := b.arrived[uid]; open {
			delete(b.arrived, uid)
			b.adopted[uid], adopt = now, append(adopt, podRef{namespace, uid})
		}
	}
	return adopt
}
