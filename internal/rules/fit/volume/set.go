package volume

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
)

// maxChoices bounds the work of one matching. Up to 512 claims it cuts off nothing that could matter.
const maxChoices = 1 << 18

// wanted is a claim that any free volume might serve, and the pods of a set that use it.
type wanted struct {
	constraint.VolumeClaim
	users []constraint.Placement
}

func (w wanted) provisions(all *catalogue) bool {
	host := w.users[0].Host
	return !slices.ContainsFunc(w.users, func(p constraint.Placement) bool {
		return p.Host != host
	}) && all.provisioningObstacle(w.VolumeClaim, host) == ""
}

var _ constraint.Matcher = (*catalogue)(nil)

// Match chooses the volumes of a whole set. The claims that cannot have one provisioned go first.
func (c *catalogue) Match(_ *world.Tx, placements []constraint.Placement) bool {
	claims := c.wantedBy(placements)
	choices := make([][]string, len(claims))
	for i, w := range claims {
		choices[i] = c.choicesFor(w, min(len(claims), maxChoices/len(claims)))
	}
	m := constraint.NewMatching(choices)
	for _, provisions := range []bool{false, true} {
		for i, w := range claims {
			if w.provisions(c) == provisions && !m.Serve(i) && !provisions {
				return false
			}
		}
	}
	for i, w := range claims {
		w.users[0].Given.Chosen = world.Merged(w.users[0].Given.Chosen, map[string]string{w.Name: m.Given[i]})
	}
	return len(claims) > 0
}

func (c *catalogue) wantedBy(placements []constraint.Placement) (claims []wanted) {
	positions := map[types.UID]int{}
	for _, p := range placements {
		if p.Cluster == nil {
			continue
		}
		waiting, _ := c.checkClaims(p.Cluster, p.Host)
		for _, claim := range waiting {
			if _, _, fixed := c.predetermined(claim, p.Host); fixed {
				continue
			}
			if _, known := positions[claim.Claim.UID]; !known {
				positions[claim.Claim.UID], claims = len(claims), append(claims, wanted{VolumeClaim: claim})
			}
			w := &claims[positions[claim.Claim.UID]]
			w.users = append(w.users, p)
		}
	}
	return claims
}

// choicesFor names the smallest free volumes that match a claim, and that all of its hosts reach.
func (c *catalogue) choicesFor(w wanted, limit int) (names []string) {
	host := w.users[0].Host
	var found []*offer
	for _, group := range groupsOf(w.Class.Name, host) {
		offers, room := c.available[group], limit
		if offers == nil {
			continue
		}
		offers.AscendGreaterOrEqual(&offer{size: *w.Claim.Spec.Resources.Requests.Storage()}, func(o *offer) bool {
			misses := func(p constraint.Placement) bool { return !Reaches(p.Host, o.volume) }
			if len(c.volumeHolders[o.name]) == 0 && Match(w.Claim, host, o.volume) != nil &&
				!slices.ContainsFunc(w.users[1:], misses) {
				found, room = append(found, o), room-1
			}
			return room > 0
		})
	}
	slices.SortFunc(found, (*offer).compare)
	for _, o := range found {
		names = append(names, o.name)
	}
	return slices.Compact(names)
}
