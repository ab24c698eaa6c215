package podgroup

import (
	"cmp"
	"math"
	"time"
)

// Rank is a place in the queue.
type Rank struct {
	// Replacement is true for pods that bring a running gang back to its minimum.
	Replacement bool
	Priority    int32
	Born        time.Time
	// Namespace and Name break ties.
	Namespace, Name string
}

// RankOf ranks some pods by the highest priority and the greatest age among them.
func RankOf(id ID, members []*Member) Rank {
	r := Rank{Priority: math.MinInt32, Namespace: id.Namespace, Name: id.Name}
	for i, m := range members {
		if r.Priority = max(r.Priority, m.Priority()); i == 0 || m.CreationTimestamp.Time.Before(r.Born) {
			r.Born = m.CreationTimestamp.Time
		}
	}
	return r
}

// Rank is the place of the pods that the gang needs for its minimum. Once it has those, it is that of its next pod.
func (g *Gang) Rank(t Terms) Rank {
	if t.Need == 0 && len(g.Waiting) > 0 {
		return RankOf(g.ID, g.Waiting[:1])
	}
	r := RankOf(g.ID, g.Members())
	r.Replacement = len(g.Placed) > 0 && t.Need > 0
	return r
}

// Compare puts replacements first, since their peers hold room and do nothing. Then it goes by priority, and by age.
func (r Rank) Compare(other Rank) int {
	if r.Replacement != other.Replacement {
		if r.Replacement {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(other.Priority, r.Priority), r.Born.Compare(other.Born),
		cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}
