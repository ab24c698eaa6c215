package pool

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"math"
	"strconv"

	"github.com/google/btree"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/pool/labelindex"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ask is a want that waiting claims of one pool share. It is found from a member by its anchors, so that a member which
// becomes free is not held against the whole queue.
type ask struct {
	*want
	key askKey
	// anchors are facets of which every member that suits has one. They are nil until a need of the ask is judged.
	anchors []facet
	needs   map[*need]struct{}
	// short counts the needs that lack supply.
	short int32
	// lacking has the places that would get further with one more member that suits, and first is the first of them.
	lacking *btree.BTreeG[*place]
	first   *place
}

type askKey [sha256.Size]byte

func askKeyOf(claim *api.Claim) askKey {
	spec := &claim.Spec
	text, _ := json.Marshal( // The type always encodes.
		api.ClaimSpec{Pool: spec.Pool, Member: spec.Member, Requests: spec.Requests, Selectors: spec.Selectors})
	return sha256.Sum256(strconv.AppendBool(text, claim.Status.IgnoresCordon))
}

func (a *ask) before(b *ask) bool {
	if a.first != b.first {
		return a.first.before(b.first)
	}
	return bytes.Compare(a.key[:], b.key[:]) < 0
}

// facet is a member's name or one of its labels. Every member also has the zero facet.
type facet struct {
	member string
	label  labelindex.Label
}

func facetsOf(member *api.Member) []facet {
	facets := []facet{{}, {member: member.Name}}
	for _, label := range labelindex.Of(member.Labels) {
		facets = append(facets, facet{label: label})
	}
	return facets
}

func (x *poolIndex) askFor(key askKey, claim *api.Claim) *ask {
	if x.asks[key] == nil {
		x.asks[key] = &ask{want: wantOf(claim), key: key, needs: map[*need]struct{}{}, lacking: newTree((*place).before)}
	}
	return x.asks[key]
}

func (x *poolIndex) dropAsk(a *ask) {
	delete(x.asks, a.key)
	for _, anchor := range a.anchors {
		x.anchored.Set(anchor, a, false)
	}
}

// anchor is put off until the ask is judged, since a start loads claims before members.
func (x *poolIndex) anchor(tx *world.Tx, a *ask) {
	if a.anchors != nil {
		return
	}
	tx.Spend(a.cost)
	if a.anchors = []facet{{member: a.member}}; a.member == "" {
		a.anchors = a.anchors[:0]
		for _, selector := range a.selectors {
			a.anchors = append(a.anchors, x.rarestAnchors(selector)...)
		}
	}
	for _, anchor := range a.anchors {
		x.anchored.Set(anchor, a, true)
	}
}

// rarestAnchors takes them from the requirement whose labels the fewest members and other asks have.
func (x *poolIndex) rarestAnchors(selector labels.Selector) []facet {
	requirements, _ := selector.Requirements()
	rarest, least := []facet{{}}, math.MaxInt
	for i := range requirements {
		named, wanted := labelindex.Named(&requirements[i])
		facets, total := make([]facet, len(named)), 0
		for j, label := range named {
			facets[j] = facet{label: label}
			total += x.labels.Count(label) + len(x.anchored[facets[j]])
		}
		if wanted && total < least {
			rarest, least = facets, total
		}
	}
	return rarest
}

func (x *poolIndex) setLacking(a *ask, p *place, lacks bool) {
	setIn(a.lacking, p, lacks)
	first, _ := a.lacking.Min()
	if first == a.first {
		return
	}
	list := func(present bool) {
		for i := 0; a.first != nil && i < len(a.anchors); i++ {
			setInForest(x.lacked, a.anchors[i], a, (*ask).before, present)
		}
	}
	list(false)
	a.first = first
	list(true)
}

// firstLacking returns the first place that would get further with a free member, if that is before its keeper.
func (x *poolIndex) firstLacking(tx *world.Tx, e *entry) *place {
	first, seen := e.keeper, map[*ask]bool{}
	for _, f := range facetsOf(e.member) {
		if tx.Spend(1); x.lacked[f] == nil {
			continue
		}
		x.lacked[f].Ascend(func(a *ask) bool {
			if first != nil && !a.first.before(first) {
				return false
			}
			if tx.Spend(1); seen[a] {
				return true
			}
			seen[a] = true
			if tx.Spend(a.matchCost()); a.suits(e.member) {
				first = a.first
			}
			return true
		})
	}
	if first == e.keeper {
		return nil
	}
	return first
}
