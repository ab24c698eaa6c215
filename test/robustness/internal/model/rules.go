package model

import "slices"

// Outcome is an answer, and the world that it leaves.
type Outcome struct {
	Answer Answer
	State  State
}

// Outcomes lists what may come of a request that takes effect in one instant. There are several where
// the server has a choice: any free member will do, and any cause may be a failed admission's reason.
func (r Rules) Outcomes(s State, request Request) []Outcome {
	var outcomes []Outcome
	for preferred := 1; preferred <= Members; preferred++ {
		t := turn{Rules: r, State: s, preferred: preferred}
		for _, answer := range t.serve(request) {
			if outcome := (Outcome{answer, t.State}); !slices.Contains(outcomes, outcome) {
				outcomes = append(outcomes, outcome)
			}
		}
	}
	return outcomes
}

// turn is one request's work on its own copy of the world.
type turn struct {
	Rules
	State
	preferred int
}

func (t *turn) serve(r Request) []Answer {
	switch r.Verb {
	case CreatePod:
		return t.createPod(r)
	case Bind:
		return []Answer{t.bind(r)}
	case BindGang:
		return []Answer{t.bindGang(r)}
	case CreateClaim:
		return t.createClaim(r)
	case List:
		return []Answer{{Result: Done, Listed: t.Only(r.Resource)}}
	}
	return []Answer{{Result: t.edit(r)}}
}

func (t *turn) edit(r Request) Result {
	n := r.Number
	switch {
	case r.Verb == SetTaint:
		t.Hosts[n] = r.Taint
	case r.Verb == CleanMember && t.Members[n].Dirty:
		t.Members[n].Dirty = false
	case r.Verb == CleanMember:
		return Refused
	case r.Verb == DeleteClaim && t.Claims[n].Exists:
		t.Claims[n].Deleting = true
		t.leaveQueue(n)
	case r.Verb == DeleteClaim || t.Pods[n].Phase == Absent:
		return NotFound
	case r.Verb == DeletePod:
		t.Pods[n] = Pod{}
	case t.Pods[n].Phase == Failed:
		return Invalid
	default:
		t.Pods[n].Phase = Succeeded
	}
	return Done
}

func (t *turn) createPod(r Request) []Answer {
	if t.Pods[r.Number].Phase != Absent {
		return []Answer{{Result: AlreadyExists}}
	}
	if r.Host == 0 {
		t.Pods[r.Number].Phase = Pending
		return []Answer{{Result: Done}}
	}
	causes := t.place(Placement{r.Number, r.Host}, 0, NoExecute)
	if causes == nil {
		return []Answer{{Result: Done}}
	}
	t.storeRefusal(r)
	var answers []Answer
	for _, cause := range causes {
		answers = append(answers, Answer{Result: PodFailed, Causes: cause})
	}
	return answers
}

func (t *turn) bind(r Request) Answer {
	result, causes := t.bindOne(r.Placements[0], r.Tag)
	switch {
	case result == NotFound:
		return Answer{Result: NotFound}
	case result == Refused && fails(r.Policy, causes):
		result = PodFailed
		t.storeRefusal(r)
	}
	return Answer{Result: result, Causes: JoinCauses(causes...)}
}

func fails(policy Policy, causes []string) bool {
	if causes[0] == "PodFinished" || causes[0] == "MetadataMismatch" {
		return false
	}
	return policy == Always || policy == OnUnfit && slices.Contains(causes, "UntoleratedTaint")
}

func (t *turn) bindGang(r Request) Answer {
	before, answer := t.State, Answer{Result: AlreadyBound}
	var all []string
	for i, placement := range r.Placements {
		result, causes := t.bindOne(placement, r.Tag)
		if result == Done {
			answer.Result = Done
		}
		for _, cause := range causes {
			all = append(all, EntryCause(i, cause))
		}
	}
	if all == nil {
		return answer
	}
	t.State = before
	return Answer{Result: Refused, Causes: JoinCauses(all...)}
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
func (t *turn) place(p Placement, tag int, heeded ...Taint) (causes []string) {
	shape := Shapes[p.Pod]
	cpu, ports := t.usage(p.Host)
	claim, free := t.Claims[shape.Claim], t.free(t.preferred)
	needsMember := claim.Exists && !claim.Deleting && claim.Member == 0
	when := func(holds bool, cause string) {
		if holds {
			causes = append(causes, cause)
		}
	}
	when(!shape.Tolerant && slices.Contains(heeded, t.Hosts[p.Host]), "UntoleratedTaint")
	when(cpu+shape.CPU > HostCPU, "InsufficientResource")
	when(shape.Port && ports > 0, "HostPortConflict")
	when(shape.Claim != 0 && !claim.Exists, "ClaimNotFound")
	when(claim.Deleting, "ClaimUnusable")
	when(needsMember && !t.WaitForHost, "UnboundImmediateClaim")
	when(needsMember && t.WaitForHost && free == nil, "NoMemberAvailable")
	if causes != nil {
		return causes
	}
	t.Pods[p.Pod] = Pod{Phase: Bound, Host: p.Host, Tag: tag}
	if needsMember {
		t.assign(shape.Claim, free[0])
	}
	return nil
}

func (t *turn) createClaim(r Request) []Answer {
	free, waiting := t.free(t.preferred), slices.Index(t.Queue[:], 0)
	switch {
	case t.Claims[r.Number].Exists:
		return []Answer{{Result: AlreadyExists}}
	case len(free) <= waiting && r.Refuse:
		return []Answer{{Result: Refused, Causes: "NoMemberAvailable"}}
	case len(free) <= waiting || t.WaitForHost:
		t.storeRefusal(r)
		return []Answer{{Result: Waiting}}
	case waiting > 0:
		return nil // The older claims must be served first.
	}
	t.assign(r.Number, free[0])
	return []Answer{{Result: Done, Member: free[0]}}
}

// storeRefusal writes what a request leaves behind when it does not get what it wanted, if it can.
func (t *turn) storeRefusal(r Request) bool {
	switch {
	case r.Verb == CreatePod && r.Host != 0 && t.Pods[r.Number].Phase == Absent:
		t.Pods[r.Number] = Pod{Phase: Failed, Host: r.Host}
	case r.Verb == CreateClaim && (!r.Refuse || t.WaitForHost) && !t.Claims[r.Number].Exists:
		t.Claims[r.Number].Exists = true
		if !t.WaitForHost {
			t.Queue[slices.Index(t.Queue[:], 0)] = r.Number
		}
	case r.Verb == Bind && r.Policy != Never:
		pod := &t.Pods[r.Placements[0].Pod]
		if pod.Phase != Pending && pod.Phase != Bound {
			return false
		}
		pod.Phase = Failed
	default:
		return false
	}
	return true
}

func (s *State) assign(claim, member int) {
	s.Claims[claim], s.Members[member] = Claim{Exists: true, Member: member}, Member{Claim: claim}
	s.leaveQueue(claim)
}

func (s *State) leaveQueue(claim int) {
	// This shifts the array in place, and zeroes its end.
	_ = slices.DeleteFunc(s.Queue[:], func(n int) bool { return n == claim })
}
