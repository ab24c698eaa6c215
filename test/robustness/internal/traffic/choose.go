package traffic

import (
	"math/rand/v2"
	"slices"
	"strings"

	"berth.dev/berth/test/robustness/internal/model"
)

// A mix is how often each verb is drawn.
var (
	podMix = slices.Concat(
		slices.Repeat([]model.Verb{model.CreatePod, model.DeletePod, model.BindGang}, 6),
		slices.Repeat([]model.Verb{model.Bind}, 4),
		slices.Repeat([]model.Verb{model.BindEach, model.CreateClaim, model.DeleteClaim, model.CleanMember}, 2),
		[]model.Verb{model.FinishPod, model.SetTaint, model.CreateSet, model.RenewClaim},
	)
	claimMix = slices.Concat(
		slices.Repeat([]model.Verb{model.CreateClaim, model.CreateSet, model.DeleteClaim}, 4),
		[]model.Verb{model.RenewClaim, model.CleanMember, model.CleanMember},
	)
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// chooser draws the writes of one client.
type chooser struct {
	*rand.Rand
	world
}

// choose draws a write. Most blind draws would be refused, so it usually looks for one that would change
// the world as last seen. Clients that see the same world then race for the same things.
func (c chooser) choose(seen *model.State) model.Request {
	verb := pick(c.Rand, c.mix...)
	request, blind := c.draw(verb, seen), c.IntN(4) == 0
	for attempt := 0; attempt < 48 && (!blind && !c.useful(seen, request) || !c.allowed(request)); attempt++ {
		if attempt%12 == 11 {
			verb = pick(c.Rand, c.mix...)
		}
		request = c.draw(verb, seen)
	}
	if !c.allowed(request) {
		request = c.draw(model.CreatePod, seen)
	}
	request.DryRun = request.Verb != model.CleanMember && c.IntN(10) == 0
	return request
}

// allowed keeps to what the pool takes and the replicas know.
func (c chooser) allowed(r model.Request) bool {
	if r.Verb == model.CreateSet && c.rules.WaitForHost {
		return false
	}
	newer := func(ask model.Ask) bool { return ask.Priority != 0 || model.Wants[ask.Claim].Member != 0 }
	return !c.format1 || r.Verb != model.CreateSet && r.Victims == nil && !slices.ContainsFunc(r.Asks, newer)
}

// useful spares the Pending pods, or a gang would seldom find two, and the holders that are about to expire.
func (c chooser) useful(seen *model.State, r model.Request) bool {
	if r.Verb == model.DeletePod && seen.Pods[r.Number].Phase == model.Pending {
		return false
	}
	if r.Verb == model.DeleteClaim {
		claim := seen.Claims[r.Number]
		return claim.Exists && (claim.Member == 0 || claim.Term == "" || claim.Term == model.LongLease)
	}
	for answer, left := range c.rules.Outcomes(seen, &model.Call{Request: r}) {
		if answer.Result == model.Done && (r.Verb == model.RenewClaim || *left != *seen) || answer.Result == model.Waiting {
			return true
		}
		// A preempted pod is soon deleted, so blind draws would seldom name one.
		if strings.Contains(answer.Causes, "VictimTaken") {
			return true
		}
	}
	return false
}

func (c chooser) draw(verb model.Verb, seen *model.State) model.Request {
	r := model.Request{Verb: verb, Resource: model.PodResource, Number: 1 + c.IntN(model.Pods)}
	switch verb {
	case model.CreatePod:
		r.Host = pick(c.Rand, 0, 0, 0, 0, c.anyHost())
	case model.Bind:
		r.Placements, r.Policy = c.placements(1), c.policy()
		r.Victims = c.victims(r.Placements, seen)
	case model.BindGang:
		r.Placements = c.placements(pick(c.Rand, 2, 2, model.MaxEntries))
		r.Victims = c.victims(r.Placements, seen)
	case model.BindEach:
		r.Placements, r.Policy = c.placements(pick(c.Rand, 2, model.MaxEntries)), c.policy()
	case model.SetTaint:
		r.Resource, r.Number = model.HostResource, c.anyHost()
		r.Taint = pick(c.Rand, "", "", "", "", "", "", model.NoSchedule, model.NoExecute)
	case model.CreateClaim:
		r.Resource, r.Asks, r.Refuse = model.ClaimResource, c.asks(1+c.IntN(model.Claims)), c.IntN(3) == 0
	case model.CreateSet:
		claims := pick(c.Rand, []int{1, 2}, []int{1, 3}, []int{2, 3}, []int{2, 4}, []int{3, 4}, []int{5, 6}, []int{5, 6})
		r.Resource, r.Asks, r.Refuse = model.ClaimResource, c.asks(claims...), c.IntN(3) == 0
	case model.DeleteClaim, model.RenewClaim:
		r.Resource, r.Number = model.ClaimResource, 1+c.IntN(model.Claims)
	case model.CleanMember:
		r.Resource, r.Number = model.MemberResource, 1+c.IntN(model.Members)
	}
	return r
}

func (c chooser) anyHost() int { return 1 + c.IntN(model.Hosts) }

func (c chooser) policy() model.Policy {
	return pick(c.Rand, model.Never, model.Never, model.Never, model.OnUnfit, model.OnUnfit, model.Always)
}

func (c chooser) placements(n int) (placements []model.Placement) {
	for _, pod := range c.Perm(model.Pods)[:n] {
		placements = append(placements, model.Placement{Pod: pod + 1, Host: c.anyHost()})
	}
	return placements
}

// victims are mostly pods that have, or had, a host.
func (c chooser) victims(placements []model.Placement, seen *model.State) (victims []int) {
	wanted := pick(c.Rand, 0, 0, 0, 1, 2)
	for _, i := range c.Perm(model.Pods) {
		placed := slices.ContainsFunc(placements, func(p model.Placement) bool { return p.Pod == i+1 })
		if len(victims) < wanted && !placed && (seen.Pods[i+1].Host != 0 || c.IntN(8) == 0) {
			victims = append(victims, i+1)
		}
	}
	return victims
}

func (c chooser) asks(claims ...int) (asks []model.Ask) {
	for _, n := range claims {
		ask := model.Ask{Claim: n, Priority: pick(c.Rand, 0, 0, maxPriority)}
		if c.IntN(4) == 0 {
			ask.Term = pick(c.Rand, model.ShortLease, model.ShortLease, model.LongLease, model.Lifetime)
		}
		asks = append(asks, ask)
	}
	return asks
}
