package model

import (
	"slices"
)

// createPod may give any of the causes as the reason of a pod that is not admitted.
func (t *turn) createPod(r Request) Answer {
	if t.Pods[r.Number].Phase != Absent {
		return Answer{Result: AlreadyExists}
	}
	if r.Host == 0 {
		t.Pods[r.Number].Phase = Pending
		return Answer{Result: Done}
	}
	causes := t.place(Placement{r.Number, r.Host}, 0, NoExecute)
	if causes == nil {
		return Answer{Result: Done}
	}
	t.Pods[r.Number] = Pod{Phase: Failed, Host: r.Host}
	return Answer{Result: PodFailed, Causes: anyOf(t, causes...)}
}

func (t *turn) bind(r Request) Answer {
	before := t.State
	objections := t.preempt(r)
	result, causes := t.bindOne(r.Placements[0], r.Tag)
	switch {
	case result == NotFound:
		return Answer{Result: NotFound}
	case causes == nil && objections == nil:
		return Answer{Result: result}
	}
	t.State = before
	return Answer{
		Result: t.refuse(r.Placements[0].Pod, r.Policy, causes), Causes: JoinCauses(append(causes, objections...)...),
	}
}

// refuse applies a failure policy to the causes against a pod.
func (t *turn) refuse(pod int, policy Policy, causes []string) Result {
	fatal := func(cause string) bool {
		return cause == "UntoleratedTaint" || cause == "HostSelectorMismatch" ||
			policy == Always && cause != "MetadataMismatch"
	}
	if slices.ContainsFunc(causes, fatal) && t.fail(pod, policy) {
		return PodFailed
	}
	return Refused
}

func (t *turn) fail(n int, policy Policy) bool {
	if phase := t.Pods[n].Phase; policy == Never || phase != Pending && phase != Bound {
		return false
	}
	t.Pods[n].Phase = Failed
	return true
}

func (t *turn) bindGang(r Request) Answer {
	before, answer := t.State, Answer{Result: AlreadyBound}
	all := t.preempt(r)
	for i, placement := range r.Placements {
		result, causes := t.bindOne(placement, r.Tag)
		if result == Done {
			answer.Result = Done
		}
		for _, cause := range causes {
			all = append(all, EntryCause("bindings", i, cause))
		}
	}
	if all == nil {
		return answer
	}
	t.State = before
	return Answer{Result: Refused, Causes: JoinCauses(all...)}
}

func (t *turn) bindEach(r Request) (answer Answer) {
	var all []string
	for i, placement := range r.Placements {
		result, causes := t.bindOne(placement, r.Tag)
		if causes != nil {
			result = t.refuse(placement.Pod, r.Policy, causes)
		}
		answer.Entries[i] = result
		for _, cause := range causes {
			all = append(all, EntryCause("bindings", i, cause))
		}
	}
	answer.Result, answer.Causes = Summary(answer.Entries), JoinCauses(all...)
	return answer
}

// storeEntries writes an Independent set. What it binds must fit now, though its refusals were true at another time.
func (t *turn) storeEntries(r Request, answer Answer) bool {
	for i, placement := range r.Placements {
		result := answer.Entries[i]
		if answer.Result == Unknown {
			result = anyOf(t, Refused, Done, PodFailed)
		}
		if result == PodFailed && !t.fail(placement.Pod, r.Policy) {
			return false
		}
		if result == Done {
			if now, _ := t.bindOne(placement, r.Tag); now != Done {
				return false
			}
		}
	}
	return true
}

// preempt fails a request's live victims, and gives the causes against that. It does nothing if no pod is to be bound.
func (t *turn) preempt(r Request) (causes []string) {
	var priorities []int
	for _, p := range r.Placements {
		if t.Pods[p.Pod].Phase == Pending {
			priorities = append(priorities, Shapes[p.Pod].Priority)
		}
	}
	for i, n := range r.Victims {
		switch victim := &t.Pods[n]; {
		case priorities == nil:
		case victim.Preempted:
			causes = append(causes, EntryCause("victims", i, "VictimTaken"))
		case victim.Phase == Bound:
			if victim.Phase, victim.Preempted = Failed, true; Shapes[n].Priority >= slices.Min(priorities) {
				causes = append(causes, EntryCause("victims", i, "VictimNotPreemptible"))
			}
		}
	}
	return causes
}

func (t *turn) bindOne(p Placement, tag int) (Result, []string) {
	switch pod := t.Pods[p.Pod]; {
	case pod.Phase == Absent:
		return NotFound, []string{"PodNotFound"}
	case pod.Phase == Succeeded || pod.Phase == Failed:
		return Refused, []string{"PodFinished"}
	case pod.Host == p.Host && pod.Tag == tag:
		return AlreadyBound, nil
	case pod.Host == p.Host:
		return Refused, []string{"MetadataMismatch"}
	case pod.Host != 0:
		return Refused, []string{"HostMismatch"}
	}
	if causes := t.place(p, tag, NoSchedule, NoExecute); causes != nil {
		return Refused, causes
	}
	return Done, nil
}

// place puts a pod on a host, or gives every cause against it.
func (t *turn) place(p Placement, tag int, refusing ...Taint) (causes []string) {
	shape := Shapes[p.Pod]
	cpu, ports := t.usage(p.Host)
	claim, ended := t.Claims[shape.Claim], t.ended(shape.Claim)
	needsMember, member := claim.Waits() && !ended, 0
	if needsMember && t.WaitForHost && t.allowance(shape.Claim) > 0 {
		member = t.match([]int{shape.Claim}, t.free())[0]
	}
	when := func(holds bool, cause string) {
		if holds {
			causes = append(causes, cause)
		}
	}
	when(!shape.Tolerant && slices.Contains(refusing, t.Hosts[p.Host]), "UntoleratedTaint")
	when(shape.Host != 0 && shape.Host != p.Host, "HostSelectorMismatch")
	when(cpu+shape.CPU > HostCPU, "InsufficientResource")
	when(shape.Port && ports > 0, "HostPortConflict")
	when(shape.Claim != 0 && !claim.Exists, "ClaimNotFound")
	when(ended, "ClaimUnusable")
	when(needsMember && !t.WaitForHost, "UnboundImmediateClaim")
	when(needsMember && t.WaitForHost && member == 0, "NoMemberAvailable")
	if causes != nil {
		return causes
	}
	t.Pods[p.Pod] = Pod{Phase: Bound, Host: p.Host, Tag: tag}
	if needsMember {
		t.assign(shape.Claim, member)
	}
	return nil
}
